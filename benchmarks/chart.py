"""Draw the README's chart: python -m benchmarks.chart LARGE.json SMALL.json docs/speed.svg"""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

FASTER, SLOWER = "#2b6cb0", "#c05621"


def draw_large(axes: Any, rows: list[dict[str, Any]]) -> None:
    peers = [min(row["peers"], key=row["peers"].get) for row in rows]
    ratios = [row["peers"][peer] / row["ours"] for row, peer in zip(rows, peers, strict=True)]
    colours = [FASTER if ratio >= 1 else SLOWER for ratio in ratios]
    axes.barh([row["name"] for row in rows], [r - 1 for r in ratios], left=1, color=colours)
    for place, (ratio, peer) in enumerate(zip(ratios, peers, strict=True)):
        axes.text(max(ratio, 1) * 1.03, place, f"{ratio:.1f}x {peer}", va="center")
    axes.set_xscale("log")
    ticks = [1, 2, 5, 10, 20, 50]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.set_xlim(0.7, 2 * max(ratios))
    axes.set_title("Large arrays: speed against the fastest peer (longer is better)", loc="left")


def draw_small(axes: Any, rows: list[dict[str, Any]]) -> None:
    units = [row["ours"] / row["unit"] for row in rows]
    colours = [FASTER if unit <= 1 else SLOWER for unit in units]
    bars = axes.barh([row["label"] for row in rows], units, color=colours)
    axes.bar_label(bars, [f"{row['ours'] * 1e6:.1f} µs" for row in rows], padding=3)
    axes.set_xlim(0, 1.15 * max(units))
    axes.set_title("One row of 100: time in calls of np.argmax (shorter is better)", loc="left")


def main(large: str, small: str, picture: str) -> None:
    results = json.loads(Path(large).read_text())
    panels = {
        draw_large: [row for row in results["rows"] if "our cumsum" not in row["peers"]],
        draw_small: [row for row in json.loads(Path(small).read_text()) if row["label"]],
    }
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "nd4jops", "font.size": 9}
    heights = [len(rows) for rows in panels.values()]
    size = 8, 0.22 * sum(heights) + 1.3
    figure, both = plt.subplots(2, figsize=size, height_ratios=heights, layout="constrained")
    for axes, (draw, rows) in zip(both, panels.items(), strict=True):
        draw(axes, rows)
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.spines[["top", "right"]].set_visible(False)
    both[-1].set_xlabel(f"On {results['machine'].partition(';')[0]}")
    figure.savefig(picture, metadata={"Date": None} if picture.endswith(".svg") else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
