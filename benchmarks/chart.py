"""Draw the README's chart: python -m benchmarks.chart docs/speed.svg

Each bar is the latest figure that a benchmark gave to `timing.chart`.
"""

import json
import sys
from typing import Any

import matplotlib.pyplot as plt

from benchmarks.timing import FIGURES, Panel, machine

FASTER, SLOWER = "#2b6cb0", "#c05621"
TICKS = [0.2, 0.5, 1, 2, 5, 10, 20, 50]


def draw(axes: Any, title: str, bars: dict[str, tuple[float, str]]) -> None:
    for place, (label, (speedup, peer)) in enumerate(bars.items()):
        axes.barh(label, speedup - 1, left=1, color=FASTER if speedup >= 1 else SLOWER)
        axes.text(max(speedup, 1) * 1.03, place, f"{speedup:.1f}x {peer}", va="center")
    axes.set_title(title, loc="left")
    axes.set_ylim(len(bars) - 0.4, -0.6)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)


def main(picture: str) -> None:
    panels: dict[Panel, dict[str, tuple[float, str]]] = {panel: {} for panel in Panel}
    for panel, label, speedup, peer in map(json.loads, FIGURES.read_text("utf-8").splitlines()):
        panels[Panel[panel]][label] = speedup, peer
    if empty := [panel.value for panel, bars in panels.items() if not bars]:
        raise SystemExit(f"No figures for {empty}. Run python -m benchmarks first.")
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "nd4jops", "font.size": 9}
    heights = [len(bars) for bars in panels.values()]
    size = 8, 0.18 * sum(heights) + 0.4 * len(heights) + 0.5
    figure, stack = plt.subplots(
        len(panels), figsize=size, height_ratios=heights, sharex=True, layout="constrained"
    )
    for axes, (panel, bars) in zip(stack, panels.items(), strict=True):
        draw(axes, panel.value, bars)
    speedups = [speedup for bars in panels.values() for speedup, _ in bars.values()]
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
    axes.minorticks_off()
    axes.set_xlim(0.9 * min(1, *speedups), 3 * max(speedups))
    axes.set_xlabel(f"Speed-up, on {machine().partition(';')[0]}")
    figure.savefig(picture, metadata={"Date": None} if picture.endswith(".svg") else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
