"""What a command costs from start to exit."""

import re
from functools import partial
from pathlib import Path

from measure import BPROBE, BUILD, SCRATCH, WORKLOAD, run
from report import Figures, bounded, compare, medians, require

DWARF_SIZE = 10**9


def timed(words: list[str], expected: str) -> Figures:
    done = run(words)
    require(bool(re.search(expected, done.output, re.M)), f"{words}: {done.output[:200]}")
    return {"ms": done.wall_ms, "ms of CPU": done.cpu_ms, "MiB": done.rss_mib}


def probing(bpftraces: dict[str, str], *functions: str) -> dict[str, list[str]]:
    """The workload calls on_push once, and ends."""
    specs = [f"p:{WORKLOAD}:{function} => count()" for function in functions]
    probes = ",".join(f"uprobe:{WORKLOAD}:{function}" for function in functions)
    return {"bprobe": [BPROBE, "attach", *specs, "--", WORKLOAD]} | {
        name: ["env", "BPFTRACE_MAX_PROBES=4096", "BPFTRACE_MAX_BPF_PROGS=4096", path, "-q",
               "-e", probes + " { @ = count() }", "-c", WORKLOAD] for name, path in bpftraces.items()}


def one_probe(bpftraces: dict[str, str]) -> None:
    results = medians({name: partial(timed, words, r" 1$")
                       for name, words in probing(bpftraces, "on_push").items()})
    for unit, work, target in (("ms of CPU", "One probe, start to exit", 0.25),
                               ("ms", "The same, wall time", 0.5),
                               ("MiB", "The same, peak memory", 0.2)):
        compare(work, results, unit, dict.fromkeys(bpftraces, target))


def many_probes(bpftraces: dict[str, str]) -> None:
    # 0.17 removes its probes one by one, which takes minutes.
    newer = {name: path for name, path in bpftraces.items() if not name.endswith("0.17")}
    commands = probing(newer, "many_*", "on_push")
    commands["200 functions"] = probing({}, "few_*", "on_push")["bprobe"]
    results = medians({name: partial(timed, words, r" 1$") for name, words in commands.items()})
    compare("2,000 functions, start to exit", results, "ms",
            {"bpftrace 0.23": 0.5, "200 functions": 11})


def template_instances() -> None:
    words = [BPROBE, "explain", f"p:{BUILD}/bench/instances:order::~order this->cents"]
    bounded("`explain` of a C++ name at 2,000 sites",
            medians({"bprobe": partial(timed, words, r": 2000 sites$")})["bprobe"], "ms", 1000)


def dwarf_size(path: Path) -> int:
    return sum(map(int, re.findall(r"^\.debug_info +(\d+)", run(["size", "-A", str(path)]).output, re.M)))


def large_program() -> None:
    ballast, program = BUILD / "bench/ballast.o", SCRATCH / "large"
    copies = -(-DWARF_SIZE // dwarf_size(ballast))
    run(["g++", "-g", "-pthread", "-fuse-ld=lld", "-o", str(program), *[str(ballast)] * copies,
         "-xc", str(Path(__file__).parents[2] / "tests/fixtures/orders.c")])
    require(dwarf_size(program) >= DWARF_SIZE, "too little DWARF")
    results = medians({
        "bprobe": partial(timed, [BPROBE, "attach", f"p:{program}:place_order order->cents", "--", str(program), "1"],
                          r"cents=-?\d"),
        "gdb": partial(timed, ["gdb", "-nx", "-batch", "-ex", "break place_order", str(program)], r"^Breakpoint 1 ")})
    program.unlink()
    compare("The first probe in a program with 1 GB of DWARF", results, "ms", {"gdb": 0.2})
    compare("The same, peak memory", results, "MiB", {"gdb": None})


def too_many_sites() -> None:
    specs = [f"r:{WORKLOAD}:many_* => sum({number})" for number in range(60)]
    words = ["sh", "-c", '! "$@" 2>&1', "sh", BPROBE, "explain", *specs]
    bounded("Refusing 120,000 sites in 60 specs",
            medians({"bprobe": partial(timed, words, r"can have 100000 sites")})["bprobe"], "ms", 1000)


def explain(debug_directory: str) -> None:
    vmlinux = str(next(Path(debug_directory).rglob("vmlinux*")))
    for work, probe, target in (
            ("`explain` of a variable in vmlinux", "vfs_read file->f_inode->i_ino count", 0.1),
            ("`explain` of a line", "vfs_read:18 ret", 0.1),
            ("`explain` of the inlined `get_file`", "get_file f", 0.5)):
        results = medians({
            "bprobe": partial(timed, [BPROBE, "explain", "--vmlinux", vmlinux, f"p:{probe}"], r" = .*%"),
            "perf probe": partial(timed, ["perf", "probe", "--max-probes", "1000", "-k", vmlinux,
                                          "-D", probe], r"^p:.*=")})
        compare(work, results, "ms", {"perf probe": target})
        compare("The same, peak memory", results, "MiB", {"perf probe": 0.25 if target < 0.5 else 0.5})
