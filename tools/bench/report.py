"""Takes turns between the tools, and prints their medians beside the targets."""

import os
import statistics
from collections.abc import Callable, Mapping

ROUNDS = int(os.environ.get("ROUNDS", 3))

Figures = dict[str, float]


def medians_together(tools: Callable[[], Mapping[str, Figures]]) -> dict[str, Figures]:
    rounds = [tools() for _ in range(ROUNDS)]
    return {name: {figure: statistics.median(each[name][figure] for each in rounds) for figure in figures}
            for name, figures in rounds[0].items()}


def medians(tools: Mapping[str, Callable[[], Figures]]) -> dict[str, Figures]:
    return medians_together(lambda: {name: tool() for name, tool in tools.items()})


def heading() -> None:
    print("| Work | bprobe | Beside | Ratio | Target |\n|---|--:|---|--:|---|", flush=True)


def shown(figures: Figures, unit: str) -> str:
    lost = figures.get("lost", 0)
    return f"{figures[unit]:,.{0 if figures[unit] >= 100 else 1 if figures[unit] >= 1 else 2}f} {unit}" + (
        f", {lost:.1%} lost" if lost else "")


def compare(work: str, results: dict[str, Figures], unit: str,
            targets: Mapping[str, float | None], ours: str = "bprobe") -> None:
    """A target is the largest ratio of bprobe's figure to the other's that meets it."""
    first = f"{work} | {shown(results[ours], unit)}"
    for name, target in targets.items():
        if name not in results:
            continue
        ratio = results[ours][unit] / results[name][unit]
        is_met = target and ratio <= target and not results[ours].get("lost")
        verdict = f"{target:g}, {'met' if is_met else '**missed**'}" if target else ""
        print(f"| {first} | {name}: {shown(results[name], unit)} | {ratio:.2f} | {verdict} |",
              flush=True)
        first = " | "


def bounded(work: str, figures: Figures, unit: str, most: float) -> None:
    verdict = "met" if figures[unit] < most else "**missed**"
    print(f"| {work} | {shown(figures, unit)} |  |  | under {most:g}, {verdict} |", flush=True)


def require(holds: bool, what: str) -> None:
    if not holds:
        raise RuntimeError(f"wrong output: {what}")
