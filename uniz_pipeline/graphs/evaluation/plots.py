"""Plots for asset metadata and reports."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    title: str

    def draw(self, figure: "Figure") -> None:
        raise NotImplementedError

    def png(self) -> bytes:
        from matplotlib.figure import Figure  # slow to import, and most commands draw nothing

        self.draw(figure := Figure(figsize=(6, 3.4), layout="constrained"))
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(image := io.BytesIO(), format="png", dpi=90)
        return image.getvalue()


@dataclass(frozen=True)
class LinePlot(Plot):
    x: str
    y: str
    lines: Mapping[str, Sequence[Sequence[float]]]  # name -> (x, y) points

    def draw(self, figure: "Figure") -> None:
        axes = figure.subplots()
        for name, points in self.lines.items():
            axes.plot(*zip(*points, strict=True), marker=".", label=name)
        axes.set(title=self.title, xlabel=self.x, ylabel=self.y)
        axes.grid(alpha=0.25)
        if len(self.lines) > 1:
            axes.legend(frameon=False, fontsize="small")
