"""Draws panels of times against knots as SVG, with logarithmic axes and a line for each state size."""

import math
from typing import NamedTuple
from xml.sax.saxutils import escape

WIDTH, HEIGHT = 200, 210  # Of a panel's axes.
LEFT, TOP, ACROSS, DOWN = 62, 34, 260, 275
KNOT_TICKS = (8, 32, 128, 1024)


class Panel(NamedTuple):
    title: str
    lines: dict[int, list[tuple[int, float]]]  # By state size: knots and microseconds.


def text(x: float, y: float, words: str, anchor: str = "middle", fill: str = "#333") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{fill}">{escape(words)}</text>'


def colour(n: int) -> str:
    """From blue at 2 states to red at 64."""
    return f"hsl({240 - 48 * (math.log2(n) - 1):.0f},70%,42%)"


def draw_panel(panel: Panel, left: int, top: int) -> list[str]:
    times = [time for line in panel.lines.values() for _, time in line] or [1]
    low = math.floor(math.log10(min(times)))
    high = max(math.ceil(math.log10(max(times))), low + 1)

    def x(knots: int) -> float:
        return left + WIDTH * math.log(knots / KNOT_TICKS[0]) / math.log(KNOT_TICKS[-1] / KNOT_TICKS[0])

    def y(time: float) -> float:
        return top + HEIGHT * (high - math.log10(time)) / (high - low)

    parts = [
        text(left + WIDTH / 2, top - 12, panel.title),
        text(left + WIDTH / 2, top + HEIGHT + 30, "knots"),
    ]
    for time in (10**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{left} {y(time):.0f}h{WIDTH}" stroke="#ddd"/>')
        parts.append(text(left - 5, y(time) + 4, f"{time:,}", "end"))
    parts += [text(x(knots), top + HEIGHT + 15, str(knots)) for knots in KNOT_TICKS]
    for n, line in panel.lines.items():
        points = " ".join(f"{x(knots):.1f},{y(time):.1f}" for knots, time in sorted(line))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour(n)}" stroke-width="1.3"/>')
    return parts


def plot(rows: list[list[Panel]]) -> str:
    width, height = LEFT + ACROSS * len(rows[0]) - 25, TOP + DOWN * len(rows)
    parts = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for down, row in enumerate(rows):
        for across, panel in enumerate(row):
            parts += draw_panel(panel, LEFT + ACROSS * across, TOP + DOWN * down)
    parts.append(text(LEFT, height - 10, "Times are in microseconds. States:", "start"))
    sizes = sorted({n for row in rows for panel in row for n in panel.lines})
    parts += [text(LEFT + 235 + 28 * i, height - 10, str(n), fill=colour(n)) for i, n in enumerate(sizes)]
    size = f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>", ""])
