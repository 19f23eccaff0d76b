"""Draw the README's chart: python -m benchmarks.chart FIGURES.json docs/speed.svg"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt


def main(figures: str, picture: str) -> None:
    results = json.loads(Path(figures).read_text())
    rows = [row for row in results["rows"] if "our cumsum" not in row["peers"]]
    peers = [min(row["peers"], key=row["peers"].get) for row in rows]
    ratios = [row["peers"][peer] / row["ours"] for row, peer in zip(rows, peers, strict=True)]

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "nd4jops", "font.size": 9}
    figure, axes = plt.subplots(figsize=(8, 0.26 * len(rows) + 0.9), layout="constrained")
    colours = ["#2b6cb0" if ratio >= 1 else "#c53030" for ratio in ratios]
    bars = axes.barh([row["name"] for row in rows], [r - 1 for r in ratios], left=1, color=colours)
    for bar, ratio, peer in zip(bars, ratios, peers, strict=True):
        middle = bar.get_y() + bar.get_height() / 2
        axes.text(max(ratio, 1) * 1.05, middle, f"{ratio:.2g}x {peer}", va="center")
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100]
    axes.set(xscale="log", xlim=(0.5, 2.2 * max(ratios)), ylim=(len(rows) - 0.4, -0.6))
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(f"Speed against the fastest peer, on {results['machine'].partition(';')[0]}")
    figure.savefig(picture, metadata={"Date": None} if picture.endswith(".svg") else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
