"""Line plots for asset metadata and reports."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Plot:
    title: str
    x: str
    y: str
    lines: Mapping[str, Sequence[Sequence[float]]]  # name -> (x, y) points

    def png(self) -> bytes:
        from matplotlib.figure import Figure  # slow to import, and most commands draw nothing

        figure = Figure(figsize=(6, 3.4), layout="constrained")
        axes = figure.subplots()
        for name, points in self.lines.items():
            axes.plot(*zip(*points, strict=True), marker=".", label=name)
        axes.set(title=self.title, xlabel=self.x, ylabel=self.y)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        if len(self.lines) > 1:
            axes.legend(frameon=False, fontsize="small")
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=90)
        return image.getvalue()
