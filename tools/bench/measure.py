"""Runs one tracer on one workload, and measures both."""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("BUILD", "build")).resolve()
BPROBE = str(BUILD / "bprobe")
WORKLOAD = str(BUILD / "bench/workload")
FLOOR = str(BUILD / "bench/floor")
TRACEFS = Path("/sys/kernel/tracing")
BREAKPOINT = b"\xcc"
TURN_MS = 100
ARMING_SECONDS = 300
LEAVING_SECONDS = 60

_scratch = tempfile.TemporaryDirectory(prefix="bprobe-bench.")
SCRATCH = Path(_scratch.name)


@dataclass
class Run:
    """A command from start to exit."""

    wall_ms: float
    cpu_ms: float
    rss_mib: float
    output: str


@dataclass
class Traced:
    """A workload under a tracer."""

    hit_ns: float
    program_ns: float
    maps_mib: float
    tracer: Run


class Command:
    """GNU time stands between, or the peak memory of this interpreter would be passed on."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.start = time.monotonic()
        self.folder = Path(tempfile.mkdtemp(dir=SCRATCH))
        with open(self.folder / "out", "wb") as out, open(self.folder / "err", "wb") as err:
            self.process = subprocess.Popen(
                ["/usr/bin/time", "-q", "-f", "%M", "-o", self.folder / "rss", *words],
                stdin=subprocess.DEVNULL, stdout=out, stderr=err, process_group=0)

    def fail(self) -> RuntimeError:
        return RuntimeError(f"{' '.join(self.words)}: {(self.folder / 'err').read_text()}")

    def interrupt(self) -> Run:
        """bpftrace 0.17 now and then sleeps through a SIGINT, so a late one gets a second."""
        reminder = threading.Timer(LEAVING_SECONDS, os.killpg, (self.process.pid, signal.SIGINT))
        os.killpg(self.process.pid, signal.SIGINT)
        reminder.start()
        try:
            return self.finish()
        finally:
            reminder.cancel()

    def descriptors(self) -> Iterator[dict[str, str]]:
        for process in Path("/proc").glob("[0-9]*"):
            try:
                is_ours = os.getpgid(int(process.name)) == self.process.pid
                infos = [info.read_text() for info in process.glob("fdinfo/*")] if is_ours else []
            except OSError:
                continue
            for info in infos:
                yield dict(line.split(":\t", 1) for line in info.splitlines() if ":\t" in line)

    def program_ns(self) -> float:
        """The mean run time of its busiest BPF program, if the kernel keeps statistics."""
        runs = [(count, int(fields["run_time_ns"]) / count) for fields in self.descriptors()
                if (count := int(fields.get("run_cnt", 0)))]
        return max(runs, default=(0, 0.0))[1]

    def maps_mib(self) -> float:
        sizes = {fields["map_id"]: int(fields["memlock"]) for fields in self.descriptors() if "map_type" in fields}
        return sum(sizes.values()) / 2**20

    def finish(self) -> Run:
        _, status, usage = os.wait4(self.process.pid, 0)
        wall = time.monotonic() - self.start
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if self.process.returncode not in (0, 128 + signal.SIGINT):
            raise self.fail()
        done = Run(wall * 1e3, (usage.ru_utime + usage.ru_stime) * 1e3,
                   int((self.folder / "rss").read_text()) / 1024,
                   (self.folder / "out").read_text(errors="replace"))
        shutil.rmtree(self.folder)
        return done


def run(words: list[str]) -> Run:
    return Command(words).finish()


def is_armed(job: str, pid: int, address: int) -> bool:
    if job == "read":
        return "vfs_read" in (TRACEFS / "enabled_functions").read_text()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return BREAKPOINT in os.pread(memory.fileno(), 6, address)


def start_tracer(job: str, workload: "subprocess.Popen[bytes]", words: list[str]) -> Command:
    assert workload.stdout
    address = int(workload.stdout.readline(), 16)
    command = Command(words)
    while not is_armed(job, workload.pid, address):
        if command.process.poll() is not None or time.monotonic() > command.start + ARMING_SECONDS:
            workload.kill()
            raise command.fail()
        time.sleep(0.05)
    return command


def trace(job: str, count: int, keys: int, tracer: Callable[[int], list[str]],
          program: Sequence[str] = (WORKLOAD,)) -> Traced:
    with subprocess.Popen([*program, job, str(count), str(keys)], bufsize=0,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as workload:
        command = start_tracer(job, workload, tracer(workload.pid))
        # A tracer needs a moment after its probe is in place.
        time.sleep(3 if job == "read" else 0.4)
        hit_ns = take_turn(workload)
        program_ns = command.program_ns()
        time.sleep(0.3)
        return Traced(hit_ns, program_ns, command.maps_mib(), command.interrupt())


def take_turn(workload: "subprocess.Popen[bytes]") -> float:
    assert workload.stdin and workload.stdout
    workload.stdin.write(b"\n")
    return float(workload.stdout.readline())


def sample(milliseconds: int, tracer: Callable[[int], list[str]], program: Sequence[str] = (WORKLOAD,)) -> Traced:
    """Its `hit_ns` is all the time that the tracer took from the program.

    The host's own interrupts drift by more than that, so an untraced twin takes turns with it.
    """
    words = ["taskset", "-c", "0", *program, "spin", str(TURN_MS), "1"]
    with (subprocess.Popen(words, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as workload,
          subprocess.Popen(words, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as twin):
        assert workload.stdout and twin.stdout
        workload.stdout.readline()
        twin.stdout.readline()
        command = Command(tracer(workload.pid))
        time.sleep(1)
        taken = sum(take_turn(workload) - take_turn(twin) for _ in range(milliseconds // TURN_MS))
        time.sleep(0.3)
        return Traced(taken, command.program_ns(), command.maps_mib(), command.interrupt())
