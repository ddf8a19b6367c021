"""What samples and stacks cost, with no frame pointers."""

import re
import sys
from functools import partial
from pathlib import Path

from hits import Tracer, bprobe, scripted
from measure import SCRATCH, WORKLOAD, Traced, run, sample, trace
from report import Figures, bounded, compare, medians, require

SPINNER = [sys.executable, str(Path(__file__).with_name("spinner.py"))]
SPIN_MS = 30_000
SHORT_MS = 10_000
HITS = 1_000_000
MEMORY_MIB = 48


def folded(rate: int) -> Tracer:
    return bprobe("--format", "folded", f"profile:{rate} => count() by $ustack")


def weight_of(name: str, lines: str) -> int:
    return sum(int(line.split()[-1]) for line in lines.splitlines() if name in line)


def sampled(traced: Traced, samples: int, milliseconds: int) -> Figures:
    require(samples > 0.9 * milliseconds, f"{samples} whole stacks in {milliseconds} ms")
    return {"ms of CPU": traced.hit_ns / 1e6 + traced.tracer.cpu_ms, "MiB": traced.tracer.rss_mib + traced.maps_mib}


def by_bprobe(milliseconds: int) -> Figures:
    traced = sample(milliseconds, folded(999))
    return sampled(traced, weight_of(";main;descend", traced.tracer.output), milliseconds)


def by_perf() -> Figures:
    data = str(SCRATCH / "perf.data")
    traced = sample(SPIN_MS, lambda pid: [
        "perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf", "-p", str(pid), "-o", data])
    script = run(["perf", "script", "--no-inline", "-i", data])
    traced.tracer.cpu_ms += script.cpu_ms
    return sampled(traced, script.output.count(" main+"), SPIN_MS)


def interrupts_alone() -> Figures:
    """What any sampler takes from the workload: perf with no stacks, without its own time."""
    traced = sample(SHORT_MS, lambda pid: [
        "perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "999", "-p", str(pid), "-o", str(SCRATCH / "perf.data")])
    return {"ms of CPU": traced.hit_ns / 1e6 * SPIN_MS / SHORT_MS}


def sampling() -> None:
    results = medians({"bprobe": partial(by_bprobe, SPIN_MS), "perf record and script": by_perf,
                       "the timer's interrupts alone": interrupts_alone, "a tenth as long": partial(by_bprobe, SPIN_MS // 10)})
    compare("Sample at 999 Hz for 30 s, 30 frames deep", results, "ms of CPU",
            {"perf record and script": 0.2, "the timer's interrupts alone": None})
    compare("The same, peak memory with maps", results, "MiB", {"a tenth as long": 1.05})
    bounded("", results["bprobe"], "MiB", MEMORY_MIB)


def counted(tracer: Tracer, program: str) -> Figures:
    traced = trace("stack", HITS, 1, tracer, [program])
    require(bool(re.search(rf"\b{HITS}$", traced.tracer.output, re.M)) and
            traced.tracer.output.count("descend") > 20, f"no stack with every hit from {tracer(0)}")
    return {"ns": traced.hit_ns + traced.tracer.cpu_ms * 1e6 / HITS, "MiB": traced.tracer.rss_mib + traced.maps_mib}


def stack_count(bpftraces: dict[str, str]) -> None:
    with_pointers = WORKLOAD + "-fp"
    script = f"uprobe:{with_pointers}:on_push {{ @[ustack] = count() }}"
    results = medians({"bprobe": partial(counted, bprobe(f"p:{WORKLOAD}:on_push => count() by $ustack"), WORKLOAD)} |
                      {name: partial(counted, scripted(path, script), with_pointers) for name, path in bpftraces.items()})
    compare("Count by `$ustack`, 30 frames deep, with the tracer's CPU", results, "ns", dict.fromkeys(bpftraces, 1.2))
    bounded("The same, peak memory with maps", results["bprobe"], "MiB", MEMORY_MIB)


def share(lines: str) -> Figures:
    return {"%": 100 * weight_of("three_parts", lines) / weight_of("_part", lines)}


def python_by_bprobe() -> Figures:
    traced = sample(SPIN_MS, folded(99), SPINNER)
    return share(traced.tracer.output) | {"% slower": traced.hit_ns / 1e4 / SPIN_MS}


def by_py_spy(py_spy: str) -> Figures:
    sample(SHORT_MS, lambda pid: [
        py_spy, "record", "--idle", "-r", "99", "-f", "raw", "-o", str(SCRATCH / "spy"), "-p", str(pid)], SPINNER)
    return share((SCRATCH / "spy").read_text())


def python(py_spy: str) -> None:
    has_py_spy = Path(py_spy).exists()
    results = medians({"bprobe": python_by_bprobe} | ({"py-spy": partial(by_py_spy, py_spy)} if has_py_spy else {}))
    bounded("Python at 99 Hz, 30 frames deep", results["bprobe"], "% slower", 1)
    if not has_py_spy:
        print("bench: py-spy comes through micromamba, which is not installed", file=sys.stderr)
        return
    compare("The same, the share of a function that has 75%", results, "%", {"py-spy": None})
    bounded("", {"points apart": abs(results["bprobe"]["%"] - results["py-spy"]["%"])}, "points apart", 3)
