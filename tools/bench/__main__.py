"""usage: python3 tools/bench [JOB...], as root and with tracefs mounted; `make bench` does that."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import hits
import report
import service
import stacks
import starts
from measure import BUILD

TOOLS = Path(__file__).resolve().parent.parent


def fetched(*words: str) -> str:
    return subprocess.run([TOOLS / words[0], *words[1:]], stdout=subprocess.PIPE, text=True,
                          check=True).stdout.strip()


def bpftraces() -> dict[str, str]:
    return {"bpftrace 0.17": "bpftrace", "bpftrace 0.23": fetched("fetch-newer", "bpftrace")}


def kernel() -> None:
    if "BPROBE_VM" in os.environ:
        hits.kernel_count("bpftrace")
        return
    subprocess.run([TOOLS / "vm", "6.12", "env", f"BUILD={BUILD}", f"ROUNDS={report.ROUNDS}",
                    sys.executable, "-B", TOOLS / "bench", "kernel"], check=True)


JOBS: dict[str, Callable[[], None]] = {
    "count": lambda: hits.count_by_key(bpftraces()),
    "return": lambda: hits.timed_return(bpftraces()),
    "stream": lambda: hits.stream(bpftraces()),
    "plan": hits.plan_alone,
    "hot": hits.hot_row,
    "redis": lambda: service.redis(fetched("fetch-redis"), bpftraces()),
    "sample": stacks.sampling,
    "stack": lambda: stacks.stack_count(bpftraces()),
    "python": lambda: stacks.python(fetched("fetch-pythons", "py-spy") + "/py-spy/bin/py-spy"),
    "start": lambda: starts.one_probe(bpftraces()),
    "many": lambda: starts.many_probes(bpftraces()),
    "explain": lambda: starts.explain(fetched("fetch-kernel-debug", "6.1")),
    "instances": starts.template_instances,
    "large": starts.large_program,
    "refuse": starts.too_many_sites,
    "scale": hits.scale,
    "rows": hits.many_rows,
    "kernel": kernel,
}

if not set(sys.argv[1:]) <= set(JOBS):
    sys.exit(f"bench: the jobs are {', '.join(JOBS)}")
if "BPROBE_VM" not in os.environ:
    report.heading()
for job in sys.argv[1:] or JOBS:
    JOBS[job]()
