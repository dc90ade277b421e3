"""Line and point charts, with round ticks."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from matplotlib.ticker import MaxNLocator

from uniz_pipeline.queries.space import Row

HEIGHT, PHONE = 280, 340
LEFT, RIGHT, TOP, BOTTOM = 56, 44, 12, 44


@dataclass(frozen=True)
class Axis:
    title: str
    format: Callable[[float], str] = "{:,g}".format
    log: bool = False
    zero: bool = False
    tight: bool = False  # it ends where the values do

    def ticks(self, values: Sequence[float]) -> list[float]:
        """Return round ticks, of which the first and the last enclose the values."""
        low, high = min([*values, 0] if self.zero else values), max(values)
        if self.log:
            return [10.0**n for n in range(max(math.ceil(math.log10(high)), 1) + 1)]
        if self.tight:
            low -= low == high  # a single day still needs two ends
            return sorted({round(low + (high - low) * n / 5) for n in range(6)})
        high = max(high, 0) if self.zero else high
        locator = MaxNLocator(5, steps=[1, 2, 5, 10])
        return [float(t) + 0.0 for t in locator.tick_values(low, high if high > low else low + 1)]

    def share(self, value: float, ticks: Sequence[float]) -> float:
        scale = math.log10 if self.log else float
        return (scale(value) - scale(ticks[0])) / (scale(ticks[-1]) - scale(ticks[0]))


DAYS = Axis("Day", lambda day: f"{date.fromordinal(int(day)):%d %b %Y}".lstrip("0"), tight=True)


Series = Mapping[str, Sequence[tuple[float, float]]]


def chart(series: Series, x: Axis, y: Axis, width: int = 1100) -> list[Row]:
    """Lay out a chart at full width and at a phone's, since scaled-down type cannot be read."""
    return [_drawn(series, x, y, each) for each in (width, PHONE) if any(series.values())]


def _drawn(series: Series, x: Axis, y: Axis, width: int) -> Row:
    points = [point for each in series.values() for point in each]
    xs, ys = (axis.ticks([p[n] for p in points]) for n, axis in enumerate((x, y)))
    if x.tight and width == PHONE:
        xs = [xs[0], xs[-1]]

    def across(value: float) -> float:
        return round(LEFT + x.share(value, xs) * (width - LEFT - RIGHT), 1)

    def up(value: float) -> float:
        return round(HEIGHT - BOTTOM - y.share(value, ys) * (HEIGHT - TOP - BOTTOM), 1)

    return {
        "width": width,
        "height": HEIGHT,
        "x": {"title": x.title, "ticks": [(across(tick), x.format(tick)) for tick in xs]},
        "y": {"title": y.title, "ticks": [(up(tick), y.format(tick)) for tick in ys]},
        "series": {
            name: [(across(a), up(b), f"{x.format(a)}: {y.format(b)}") for a, b in each]
            for name, each in series.items()
        },
    }
