"""The workload's `spin` in Python, 30 frames deep, with three quarters of its time in one function."""

import random
import sys
from time import perf_counter_ns

# A longer gap is another task's turn, or another guest's.
INTERRUPT_NANOSECONDS = range(2000, 400_000)


def spin(nanoseconds: int) -> int:
    last = perf_counter_ns()
    end, lost = last + nanoseconds, 0
    while last < end:
        time = perf_counter_ns()
        lost += time - last if time - last in INTERRUPT_NANOSECONDS else 0
        last = time
    return lost


def three_parts(nanoseconds: int) -> int:
    return spin(3 * nanoseconds)


def one_part(nanoseconds: int) -> int:
    return spin(nanoseconds)


def descend(depth: int, end: int) -> int:
    lost = 0
    while not depth and perf_counter_ns() < end:
        part = random.randrange(10_000_000, 20_000_000)
        lost += three_parts(part) + one_part(part)
    return descend(depth - 1, end) if depth else lost


print(0, flush=True)
turn = int(sys.argv[2]) * 1_000_000
while sys.stdin.readline():
    start = perf_counter_ns()
    print(descend(26, start + turn) * turn / (perf_counter_ns() - start), flush=True)
