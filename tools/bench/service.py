"""What timing each command costs Redis. Its benchmark shares its CPU, or that alone would set the pace."""

import re
import subprocess
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from hits import bprobe, scripted
from measure import Command, run
from report import Figures, compare, medians_together, require
from turns import in_turns, own_copy

TURNS = 20
REQUESTS = 20_000
ATTACHING_SECONDS = 3


def request_ns(folder: str, socket: Path) -> float:
    done = run(["taskset", "-c", "0", f"{folder}/redis-benchmark", "-s", str(socket), "-t", "get",
                "-n", str(REQUESTS), "--csv"])
    return 1e9 / float(re.findall(r'"GET","([\d.]+)"', done.output)[0])


def served(folder: str, bpftraces: dict[str, str]) -> dict[str, Figures]:
    turns, commands = {}, {}
    with ExitStack() as stack:
        for name in "untraced", "bprobe", *bpftraces:
            server = own_copy(f"{folder}/redis-server")
            socket = Path(server).with_name("socket")
            process = stack.enter_context(subprocess.Popen(
                ["taskset", "-c", "0", server, "--port", "0", "--unixsocket", socket, "--save", ""],
                cwd=socket.parent, stdout=subprocess.DEVNULL))
            stack.callback(process.terminate)
            while not socket.exists():
                require(process.poll() is None, "Redis did not start")
                time.sleep(0.05)
            script = (f"uprobe:{server}:call {{ @start[tid] = nsecs }} uretprobe:{server}:call "
                      "{ @ = hist(nsecs - @start[tid]); @calls = count() }")
            if name != "untraced":
                tracer = (scripted(bpftraces[name], script) if name in bpftraces
                          else bprobe(f"r:{server}:call => count(), hist($latency)"))
                commands[name] = Command(tracer(process.pid))
            turns[name] = partial(request_ns, folder, socket)
        time.sleep(ATTACHING_SECONDS)
        results = in_turns(turns, TURNS)
        for name, command in commands.items():
            counts = re.findall(r"(?:count=|@calls: )(\d+)", command.interrupt().output.replace(",", ""))
            require(bool(counts) and int(counts[0]) >= TURNS * REQUESTS, f"commands missing from {name}")
    return {name: {"ns": each, "% less throughput": 100 * (1 - results["untraced"] / each)}
            for name, each in results.items()}


def redis(folder: str, bpftraces: dict[str, str]) -> None:
    results = medians_together(partial(served, folder, bpftraces))
    compare("A GET in Redis, with a histogram of each command's latency", results, "ns", {"untraced": None})
    compare("The same", results, "% less throughput", dict.fromkeys(bpftraces))
