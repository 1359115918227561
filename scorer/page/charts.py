"""Charts as SVG, for a paper or a page without scripts. They take the colour of the text around them."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from scorer.arrays import Floats
from scorer.problems import visible

ACCENT = "#3479cc"
PALETTE = ("#3479cc", "#d9730d", "#1a936f", "#c94f7c", "#8a63d2", "#a68a00", "#0e9fb0", "#d1493f")
ROW, WIDTH, MARGIN, LETTER, LONGEST_NAME = 20, 420, 14, 7, 32
MOST_ROWS = 40


class _Chart:
    def __init__(self, title: str, width: float, height: float) -> None:
        size = {
            "width": f"{width:.0f}",
            "height": f"{height:.0f}",
            "viewBox": f"0 0 {width:.0f} {height:.0f}",
        }
        style = {"font-family": "sans-serif", "font-size": "12", "fill": "currentColor", "role": "img"}
        self._root = Element("svg", size | style, xmlns="http://www.w3.org/2000/svg")
        self.add("title", title)

    def add(self, tag: str, text: str | None = None, **attributes: Any) -> None:
        plain = {
            k.replace("_", "-"): f"{v:.1f}" if isinstance(v, float) and "opacity" not in k else str(v)
            for k, v in attributes.items()
        }
        SubElement(self._root, tag, plain).text = text and "".join(filter(str.isprintable, visible(text)))

    def label(self, text: str, x: float, y: float, anchor: str = "middle", **more: Any) -> None:
        self.add("text", text, x=x, y=y + 4, text_anchor=anchor, **more)

    def rule(self, x1: float, y1: float, x2: float, y2: float) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke="currentColor", stroke_opacity=0.15)

    def __str__(self) -> str:
        return tostring(self._root, "unicode")


def _short(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "\u2026"


def _with_names(title: str, names: Sequence[str], axis: str) -> tuple[_Chart, float, float]:
    """A row for each name. Returns where the plot starts across, and where it ends down."""
    left = 2.0 * MARGIN + LETTER * max(len(_short(name)) for name in names)
    bottom = float(ROW * len(names) + MARGIN)
    chart = _Chart(title, left + WIDTH + 2 * MARGIN, bottom + 2 * ROW)
    for number, name in enumerate(names):
        chart.label(_short(name), left - MARGIN, _row(number), "end")
    chart.label(axis, left + WIDTH / 2, bottom + 1.5 * ROW)
    return chart, left, bottom


def _row(number: int) -> float:
    return MARGIN + ROW * (number + 0.5)


def _ticks(low: float, high: float) -> list[float]:
    rough = (high - low) / 6
    power = 10.0 ** math.floor(math.log10(rough))
    step = power * next(factor for factor in (1, 2, 5, 10) if factor * power >= rough)
    return [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)]


def intervals(spans: Sequence[tuple[str, float, float, float]], figure: str) -> str:
    """Each span is a name, the low end, the value and the high end."""
    spans = spans[:MOST_ROWS]
    chart, left, bottom = _with_names(
        f"{figure} and its 95% interval", [span[0] for span in spans], f"{figure}, with 95% intervals"
    )
    values = [value for span in spans for value in span[1:]]
    room = 0.03 * (max(values) - min(values)) or 0.01
    low, high = min(values) - room, max(values) + room

    def across(value: float) -> float:
        return left + WIDTH * (value - low) / (high - low)

    for tick in _ticks(low, high):
        chart.rule(across(tick), MARGIN, across(tick), bottom)
        chart.label(f"{tick:.6g}", across(tick), bottom + ROW / 2)
    for number, (_, start, value, end) in enumerate(spans):
        y = _row(number)
        chart.add("line", x1=across(start), x2=across(end), y1=y, y2=y, stroke=ACCENT, stroke_width=2)
        chart.add("circle", cx=across(value), cy=y, r=4, fill=ACCENT)
    return str(chart)


def rank_stability(names: Sequence[str], shares: Floats) -> str:
    """A dot's area is the share of the resamples that put an entry at that rank."""
    names = names[:MOST_ROWS]
    chart, left, bottom = _with_names("Rank stability", names, "rank in the resamples (area is share)")
    ranks = int(shares[: len(names)].nonzero()[1].max()) + 1
    for rank in range(0, ranks, math.ceil(ranks / 20)):
        x = left + WIDTH * (rank + 0.5) / ranks
        chart.rule(x, MARGIN, x, bottom)
        chart.label(str(rank + 1), x, bottom + ROW / 2)
    for row, rank in zip(*shares[: len(names)].nonzero(), strict=True):
        radius = 0.47 * min(ROW, 2 * WIDTH / ranks) * math.sqrt(shares[row, rank])
        chart.add(
            "circle", cx=left + WIDTH * (int(rank) + 0.5) / ranks, cy=_row(int(row)), r=radius, fill=ACCENT
        )
    return str(chart)


def rank_history(nights: Sequence[tuple[datetime, Mapping[str, int]]]) -> str:
    """The ranks of today's leaders, on each night on which the standings changed."""
    leaders = list(nights[-1][1])[: len(PALETTE)]
    ranks = max((own[team] for _, own in nights for team in leaders if team in own), default=1)
    height, left, right = max(ROW * len(leaders), 6 * ROW), 3.0 * MARGIN, 3.0 * MARGIN + WIDTH
    chart = _Chart("The leaders' ranks over time", right + LETTER * LONGEST_NAME, height + 2 * ROW + MARGIN)

    def down(rank: float) -> float:
        return MARGIN + height * (rank - 0.5) / ranks

    for rank in range(1, ranks + 1, math.ceil(ranks / 10)):
        chart.rule(left, down(rank), right, down(rank))
        chart.label(str(rank), left - MARGIN, down(rank), "end")
    places = [left + WIDTH * number / (len(nights) - 1) for number in range(len(nights))]
    for (date, _), x in list(zip(nights, places, strict=True))[:: -math.ceil(len(nights) / 6)]:
        chart.label(f"{date.day} {date:%b}", x, MARGIN + height + ROW / 2)
    for number, (team, colour) in enumerate(zip(leaders, PALETTE, strict=False)):
        points = [
            f"{x:.1f},{down(own[team]):.1f}"
            for (_, own), x in zip(nights, places, strict=True)
            if team in own
        ]
        chart.add("polyline", points=" ".join(points), fill="none", stroke=colour, stroke_width=2)
        chart.add("circle", cx=right, cy=down(nights[-1][1][team]), r=3.5, fill=colour)
        y = MARGIN + height * (number + 0.5) / len(leaders)
        chart.add("rect", x=right + MARGIN, y=y - 2, width=MARGIN, height=4, fill=colour)
        chart.label(_short(team), right + 2.5 * MARGIN, y, "start")
    return str(chart)
