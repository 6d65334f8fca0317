"""Draws each case's times as bars, one panel for each case."""

import math
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from contenders import Rushlight
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from results import CaseResult, milliseconds

COLUMNS = 3
OURS, PEERS, INK = "#d9730d", "#aab2bd", "#24292f"


def _panel(axes: Axes, result: CaseResult) -> None:
    times = [outcome.seconds or 0 for outcome in result.outcomes.values()]
    colours = [OURS if kind is Rushlight else PEERS for kind in result.outcomes]
    bars = axes.barh([kind.title for kind in result.outcomes], times, color=colours, height=0.72)
    axes.bar_label(bars, [milliseconds(seconds) if seconds else "fails" for seconds in times], padding=3)
    axes.set_title(str(result.case), loc="left", fontsize=11, fontweight="bold")
    axes.set(xlim=(0, 1.2 * max(times)), xticks=[], ylim=(len(times) - 0.4, -0.6))
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw(results: Sequence[CaseResult], subtitle: str, path: Path) -> None:
    rows = math.ceil(len(results) / COLUMNS)
    # Text stays text and ids stay fixed, so that the file is small and changes only with the figures.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "rushlight", "text.color": INK}):
        figure = Figure(figsize=(9.5, 0.6 + 1.75 * rows), layout="constrained", facecolor="white")
        figure.suptitle(f"Milliseconds for one call at float32; shorter is faster\n{subtitle}", fontsize=11)
        panels = figure.subplots(rows, COLUMNS, sharey=True, squeeze=False).flat
        for axes, result in zip(panels, results, strict=False):
            _panel(axes, result)
        figure.savefig(path, metadata={"Date": None})
