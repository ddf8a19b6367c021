"""Keeps several tracers attached at once, and has their workloads take short turns.

A shared host drifts by a tenth within seconds, which is more than the tracers differ by.
"""

import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from measure import SCRATCH, WORKLOAD, Command, Traced, start_tracer, take_turn


@dataclass
class Contestant:
    tracer: Callable[[int], list[str]]
    arguments: Sequence[str]
    program: str = WORKLOAD


def own_copy(program: str) -> str:
    """The probes on one file share their breakpoint, and each hit would ask them all."""
    return str(shutil.copy(program, Path(tempfile.mkdtemp(dir=SCRATCH)) / Path(program).name))


def in_turns(turns: Mapping[str, Callable[[], float]], count: int) -> dict[str, float]:
    """The median of each, taken from its share of each round, so that drift cancels."""
    rounds = [{name: turns[name]() for name in random.sample(list(turns), len(turns))} for _ in range(count)]
    levels = [statistics.mean(each.values()) or 1 for each in rounds]
    return {name: statistics.median(levels) * statistics.median(
        each[name] / level for each, level in zip(rounds, levels)) for name in turns}


def side_by_side(contestants: Mapping[str, Contestant], count: int, pause: float = 0) -> dict[str, Traced]:
    """`pause` lets a reader catch up before the next turn."""
    def turn_of(workload: "subprocess.Popen[bytes]") -> Callable[[], float]:
        def turn() -> float:
            time.sleep(pause)
            return take_turn(workload)
        return turn

    commands: dict[str, Command] = {}
    turns = {}
    with ExitStack() as stack:
        for name, each in contestants.items():
            copy = own_copy(each.program)
            workload = stack.enter_context(subprocess.Popen(
                [copy, *each.arguments], bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            commands[name] = start_tracer(
                each.arguments[0], workload, [word.replace(each.program, copy) for word in each.tracer(workload.pid)])
            turns[name] = turn_of(workload)
        time.sleep(0.5)
        hit_ns = in_turns(turns, count)
        time.sleep(0.3)
        results = {name: Traced(hit_ns[name], command.program_ns(), command.maps_mib(), command.interrupt())
                   for name, command in commands.items()}
    return results
