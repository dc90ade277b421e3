"""Layout for drawings: points are placed by their distances, and labels where they have room."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from uniz_pipeline.queries.space import Row

Points = NDArray[np.float64]
ROUNDS = 200
LETTER, LINE = 6.6, 15  # the size of a label's type


def embed(distances: Points) -> Points:
    """Place points in the plane by stress majorisation, with short distances weighing most."""
    squares = distances**2
    centred = squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares - squares.mean()
    values, vectors = np.linalg.eigh(centred / 2)
    points = np.random.default_rng(0).normal(0, 0.01, (len(distances), 2))
    if len(points) < 2:
        return points
    points += vectors[:, :-3:-1] * np.sqrt(np.abs(values[:-3:-1]))
    weights = np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(ROUNDS):
        pulls = weights * distances / np.maximum(cdist(points, points), 1e-9)
        points = inverse @ ((np.diag(pulls.sum(axis=1)) - pulls) @ points)
    return points


def fit(points: Points, width: float, height: float, margin: Sequence[float]) -> Points:
    """Stretch the points to fill a box, less its margin."""
    spread = np.ptp(points, axis=0)
    unit = np.where(spread > 0.1 * spread.max(), (points - points.min(0)) / (spread + 1e-12), 0.5)
    return np.asarray(margin + unit * (np.array([width, height]) - 2 * np.array(margin)))


def honeycomb(width: float, height: float, step: float) -> Points:
    """Return the centres of hexagons that fill a box."""
    rows = enumerate(np.arange(step / 2, height - step / 2.01, step * 3**0.5 / 2))
    starts = [(step * (1 + n % 2) / 2, y) for n, y in rows]  # odd rows are indented by half a step
    return np.array([(x, y) for x0, y in starts for x in np.arange(x0, width - step / 2.01, step)])


def shortened(text: str, letters: int) -> str:
    return text if len(text) <= letters else text[: letters - 1].rstrip() + "…"


def label(marks: Sequence[Row], most: int, width: float, height: float) -> None:
    """Give `label_at` to the first marks (x, y, r, text) that have room for it."""
    boxes = [(m["x"] - m["r"], m["y"] - m["r"], m["x"] + m["r"], m["y"] + m["r"]) for m in marks]
    for mark in marks:
        if len(boxes) == len(marks) + most:
            break
        x, y, gap = mark["x"], mark["y"], mark["r"] + 4
        side = gap + len(mark["text"]) * LETTER / 2
        for at in ((x, y - gap - 6), (x, y + gap + 6), (x + side, y), (x - side, y)):
            box = left, top, right, bottom = _box(*at, mark["text"])
            covers = any(left < c and a < right and top < d and b < bottom for a, b, c, d in boxes)
            if not covers and left > 0 and top > 0 and right < width and bottom < height:
                boxes.append(box)
                mark["label_at"] = round(at[0]), round(at[1])
                break


def _box(x: float, y: float, text: str) -> tuple[float, float, float, float]:
    across, up = len(text) * LETTER / 2 + 3, LINE / 2 + 1
    return x - across, y - up, x + across, y + up
