"""What a hit costs the traced program, and what an event costs the reader."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from measure import BPROBE, BUILD, FLOOR, SCRATCH, WORKLOAD, Traced, run, trace
from report import Figures, bounded, compare, medians, medians_together, require
from turns import Contestant, side_by_side

Tracer = Callable[[int], list[str]]

FTRACE = str(Path(__file__).with_name("ftrace"))
EVENTS = 1_000_000
PINNED = str(Path(__file__).with_name("pinned"))
CROWD = str(BUILD / "bench/crowd")
TURNS = 100
CALLS_A_TURN = 4_000
KEYS = 16
TEXT = "/var/lib/app/data.db"
STREAM = f"p:{WORKLOAD}:on_stream key=$arg1:s64 turn=$arg2:s64 text=$arg3:string"


def bprobe(*words: str) -> Tracer:
    return lambda pid: [BPROBE, "attach", "-p", str(pid), *words]


def floor(program: str, function: str) -> Tracer:
    return lambda pid: [FLOOR, program, WORKLOAD, function, str(pid)]


def scripted(bpftrace: str, script: str) -> Tracer:
    return lambda pid: [bpftrace, "-q", "-p", str(pid), "-e", script.replace("PID", str(pid))]


def pinned(spec: str) -> Tracer:
    return lambda pid: [PINNED, BPROBE, str(pid), spec]


def with_rows(traced: Traced, calls: int, keys: int, name: str) -> Figures:
    rows = len(re.findall(rf"(?<![\d.]){calls // keys}$", traced.tracer.output.replace(",", ""), re.M))
    require(rows == keys, f"{rows} rows of {calls // keys} from {name}")
    return {"ns": traced.hit_ns, "ms": traced.tracer.cpu_ms + traced.hit_ns * calls / 1e6}


def counted(tracer: Tracer, calls: int, keys: int) -> Figures:
    return with_rows(trace("push", calls, keys, tracer), calls, keys, "bprobe")


def taking_turns(job: str, tracers: Mapping[str, Tracer]) -> dict[str, Traced]:
    return side_by_side({name: Contestant(each, [job, str(CALLS_A_TURN), str(KEYS)])
                         for name, each in tracers.items()}, TURNS)


def counted_in_turns(job: str, tracers: Mapping[str, Tracer]) -> dict[str, Figures]:
    return medians_together(lambda: {name: with_rows(traced, TURNS * CALLS_A_TURN, KEYS, name)
                                     for name, traced in taking_turns(job, tracers).items()})


def count_by_key(bpftraces: dict[str, str]) -> None:
    for job, start, bound in ("push", "push", 1), ("endbr", "endbr64; push", 0.35):
        spec = f"p:{WORKLOAD}:on_{job} => count() by $arg1:s64"
        tracers = {"bprobe": bprobe(spec), "multi": bprobe("--via", "uprobe_multi", spec),
                   "pinned": pinned(spec), "floor": floor("count", f"on_{job}")}
        for name, path in bpftraces.items():
            tracers[name] = scripted(path, f"uprobe:{WORKLOAD}:on_{job} {{ @[arg0] = count() }}")
        results = counted_in_turns(job, tracers)
        compare(f"Count by key, entry on `{start}`", results, "ns",
                {"floor": 1.05 if job == "push" else None} | dict.fromkeys(bpftraces, bound))
        compare("The same, `--via uprobe_multi`", results, "ns", {"bpftrace 0.23": bound}, ours="multi")
        compare("The same, in a pinned set", results, "ns", {"bprobe": 1.2}, ours="pinned")


def timed_return(bpftraces: dict[str, str]) -> None:
    for job, what, mechanism, bound in (("push", "on a leaf", "uretprobe", None),
                                        ("guarded", "by `ret`, with a stack protector", "ret", 1.5),
                                        ("relay", "by `ret`, without one", "ret", 1.5)):
        place = f"{WORKLOAD}:on_{job}"
        spec = f"r:{place} => max($latency), count() by $arg1:s64"
        script = (f"uprobe:{place} {{ @start[tid] = nsecs; @key[tid] = arg0 }} uretprobe:{place} "
                  "{ @most[@key[tid]] = max(nsecs - @start[tid]); @[@key[tid]] = count() }")
        require(f": {mechanism}" in run([BPROBE, "explain", spec, "--", WORKLOAD]).output, f"not {mechanism}")
        tracers = {"bprobe": bprobe(spec)} | {name: scripted(path, script) for name, path in bpftraces.items()}
        compare(f"A return with `$latency`, {what}", counted_in_turns(job, tracers), "ns",
                dict.fromkeys(bpftraces, bound))


def figures_of(traced: Traced, seen: int, events: int) -> Figures:
    require(0 < seen <= events, f"{seen} events of {events}")
    return {"ns": traced.hit_ns, "lost": 1 - seen / events, "MiB": traced.tracer.rss_mib,
            "ns of CPU": traced.tracer.cpu_ms * 1e6 / seen,
            "ms": traced.tracer.cpu_ms + traced.hit_ns * events / 1e6}


def streamed(tracer: Tracer, events: int = EVENTS) -> Figures:
    traced = trace("stream", events, KEYS, tracer)
    return figures_of(traced, traced.tracer.output.count(TEXT), events)


def streamed_in_turns(tracers: Mapping[str, Tracer]) -> dict[str, Figures]:
    """A turn is long enough for the reader to work beside it."""
    turns = 25
    results = side_by_side({name: Contestant(each, ["stream", str(EVENTS // turns), str(KEYS)])
                            for name, each in tracers.items()}, turns, pause=0.06)
    return {name: figures_of(traced, traced.tracer.output.count(TEXT), EVENTS) for name, traced in results.items()}


def recorded(definition: str) -> Figures:
    data = str(SCRATCH / "perf.data")
    traced = trace("stream", EVENTS, KEYS, lambda pid: [FTRACE, "record", str(pid), definition, data])
    traced.tracer = run(["perf", "script", "-i", data])
    return figures_of(traced, traced.tracer.output.count(TEXT), EVENTS)


def stream(bpftraces: dict[str, str]) -> None:
    place = run([BPROBE, "explain", "--format", "kernel", f"p:{WORKLOAD}:on_stream"]).output.split()[1]
    definition = f"{place} key=%di:s64 turn=%si:s64 text=+0(%dx):string"
    script = f'uprobe:{WORKLOAD}:on_stream {{ printf("%s %d %d %d %s\\n", comm, nsecs, arg0, arg1, str(arg2)) }}'
    tracers = {"bprobe": bprobe(STREAM), "JSON": bprobe("--json", STREAM),
               "ftrace": lambda pid: [FTRACE, "pipe", str(pid), definition]}
    tracers |= {name: scripted(path, script) for name, path in bpftraces.items()}
    results = medians({name: partial(streamed, each) for name, each in tracers.items()} |
                      {"perf": partial(recorded, definition)})
    compare("Stream 1,000,000 events to a file", medians_together(partial(
        streamed_in_turns, {"bprobe": bprobe(STREAM), "floor": floor("stream", "on_stream")})),
            "ns", {"floor": 1.1})
    compare("The same, without a pause", results, "ns",
            {"bpftrace 0.17": 0.5, "bpftrace 0.23": None, "ftrace": 1, "perf": 1})
    results["perf script"] = results["perf"]
    compare("Decode and format an event, text", results, "ns of CPU", {"perf script": 0.1})
    compare("The same, JSON", results, "ns of CPU", {"perf script": 0.1}, ours="JSON")


@contextmanager
def timing_programs() -> Iterator[None]:
    with subprocess.Popen([FLOOR, "statistics"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as on:
        require(bool(on.stdout and on.stdout.readline()), "no run-time statistics")
        yield


def planned(traced: Traced, name: str) -> Figures:
    require(traced.tracer.output.count("turn=") == TURNS * CALLS_A_TURN, f"events missing from {name}")
    return {"ns": traced.program_ns}


def plan_alone() -> None:
    spec = (f"p:{WORKLOAD}:on_plan key=$arg1:s64 turn=$arg2:s64 request=$arg3 "
            "sum=($arg1+$arg2) size=+8($arg3):s64 if ($arg2:s64) >= 0")
    tracers = {"bprobe": bprobe(spec), "floor": floor("plan", "on_plan")}
    with timing_programs():
        results = medians_together(lambda: {name: planned(traced, name)
                                            for name, traced in taking_turns("plan", tracers).items()})
    compare("The plan alone: 5 fields, 1 predicate", results, "ns", {"floor": 1.2})


def crowded(spec: str, threads: dict[str, int]) -> dict[str, Figures]:
    results = side_by_side({name: Contestant(bprobe(f"p:{CROWD}:on_push => {spec}"),
                                             [str(count), str(5 * CALLS_A_TURN)], CROWD)
                            for name, count in threads.items()}, TURNS // 2)
    for name, traced in results.items():
        hits = threads[name] * 5 * CALLS_A_TURN * (TURNS // 2)
        require(str(hits) in traced.tracer.output.replace(",", ""), f"no count of {hits} on {name}")
    return {name: {"ns": traced.program_ns} for name, traced in results.items()}


def hot_row() -> None:
    cpus = os.cpu_count() or 1
    for work, spec in ((f"One row hit from {cpus} CPUs at once, the plan alone", "count() by $arg1"),
                       ("The same, with a histogram", "count(), hist($arg2) by $arg1")):
        with timing_programs():
            results = medians_together(partial(crowded, spec, {"bprobe": cpus, "from one CPU": 1}))
        compare(work, results, "ns", {"from one CPU": 1.15})


def scale() -> None:
    by_key = bprobe("--max-keys", "100000", f"p:{WORKLOAD}:on_push => count() by $arg1:s64")
    results = medians({"bprobe": partial(counted, by_key, 300_000, 100_000),
                       "10,000 keys": partial(counted, by_key, 30_000, 10_000)})
    compare("100,000 keys, all the work", results, "ms", {"10,000 keys": 11})
    results = medians({"bprobe": partial(streamed, bprobe(STREAM), 2 * EVENTS),
                       "200,000 events": partial(streamed, bprobe(STREAM), EVENTS // 5)})
    compare("2,000,000 events, all the work", results, "ms", {"200,000 events": 11})
    compare("The same, peak memory", results, "MiB", {"200,000 events": 1.05})


def in_rows(keys: int) -> Figures:
    spec = f"p:{WORKLOAD}:on_push => hist($arg2), p99($arg2) by $arg1"
    traced = trace("push", 3 * keys, keys, bprobe("--max-keys", str(keys), spec))
    require(traced.tracer.output.count(" p99=") == keys, f"rows missing from {spec}")
    return {"MiB": traced.tracer.rss_mib}


def many_rows() -> None:
    bounded("300,000 rows with a histogram and a percentile, peak memory",
            medians({"bprobe": partial(in_rows, 300_000)})["bprobe"], "MiB", 145)


def read_counted(tracer: Tracer) -> Figures:
    calls = 50_000
    traced = trace("read", calls, 1, tracer)
    require(bool(re.search(rf"\b{calls}\b", traced.tracer.output.replace(",", ""))), f"{tracer(0)}")
    return {"ns": traced.hit_ns}


def kernel_count(bpftrace: str) -> None:
    script = "kprobe:vfs_read /pid == PID/ { @[arg2] = count() }"
    spec = "p:vfs_read => count() by count"
    tracers = {"bprobe": bprobe(spec), "bprobe --via kprobe": bprobe("--via", "kprobe", spec),
               "bpftrace 0.17": scripted(bpftrace, script),
               "ftrace hist": lambda pid: [FTRACE, "hist", str(pid), "vfs_read size=%dx:u64"]}
    results = medians({name: partial(read_counted, each) for name, each in tracers.items()})
    compare("A read() with a count on vfs_read, emulated", results, "ns",
            {"bpftrace 0.17": 1, "ftrace hist": 1, "bprobe --via kprobe": None})
