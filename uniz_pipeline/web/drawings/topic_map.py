"""The topic map: a cluster of dots, or island, for each topic, with similar topics close by."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from uniz_pipeline import sql
from uniz_pipeline.queries.overview import topic_likeness, topic_list
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.space import Row
from uniz_pipeline.web.drawings.layout import LETTER, Points, embed, fit, honeycomb, shortened

WIDTH = 1100
MAX_TOPICS = 100
FEW = 12  # topics, which leave room for entities between them
STEP = 11  # between two entities
FILLED = 0.3  # of the map


def topic_map(section: PublishedSection) -> Row:
    topics = section.once(topic_list)[:MAX_TOPICS]
    numbers, few = [row["topic"] for row in topics], len(topics) <= FEW
    height = 600 if few else 760
    if not topics:
        return {"width": WIDTH, "height": height, "islands": [], "dots": [], "few": few}
    centres, room = _islands(section.once(topic_likeness)[np.ix_(numbers, numbers)], height)
    letters = 36 if few else int(room / LETTER) - 3
    islands = [
        row | {"x": round(x), "y": round(y), "text": _short(row["label"], letters)}
        for row, (x, y) in zip(topics, centres.tolist(), strict=True)
    ]
    cells = _free_cells(islands, height, 1.4 if few else 1)
    each = min(int(FILLED * len(cells) / len(topics)), 220)
    dots = section.space.ask(sql.source("map_entities"), topics=numbers, k=each)

    counts = section.space.counts[[dot["position"] for dot in dots]][:, numbers] + 1e-9
    weights = (counts / counts.sum(axis=1, keepdims=True)) ** (1.3 if few else 2)
    homes = centres[[numbers.index(dot["top_topic"]) for dot in dots]]
    lean = weights @ centres / weights.sum(axis=1, keepdims=True) - homes
    # An entity leans towards its other topics, but never so far as to land on a third one's.
    reach = np.linalg.norm(lean, axis=1, keepdims=True) + 1e-9
    wanted = homes + lean * np.minimum(1, room * (0.5 if few else 0.12) / reach)
    for dot, place in zip(dots, wanted, strict=True):
        nearest = int(((cells - place) ** 2).sum(axis=1).argmin())
        x, y = cells[nearest].round(1).tolist()
        dot |= {"x": x, "y": y, "r": 4.6 if dot["rank"] <= 3 else 3.6}
        cells[nearest] = np.inf
    return {"width": WIDTH, "height": height, "islands": islands, "dots": dots, "few": few}


def _islands(likeness: Points, height: int) -> tuple[Points, float]:
    """Return evenly spaced centres, with similar topics adjacent, and their distance apart."""
    points = embed(np.sqrt(np.maximum(1 - likeness, 0.01)) * (1 - np.eye(len(likeness))))
    if len(points) <= 6:
        points = fit(points, WIDTH, height, (200, 115))
        return points, float(np.sort(cdist(points, points))[:, 1:2].min(initial=WIDTH))
    room = (WIDTH * height / len(points)) ** 0.5 * 1.1
    while len(cells := honeycomb(WIDTH, height, room)) < len(points):
        room -= 1
    cells += (np.array([WIDTH, height]) - cells.max(axis=0) - cells.min(axis=0)) / 2
    points = fit(points, WIDTH, height, (room / 2, room / 2))
    return cells[linear_sum_assignment(cdist(points, cells, "sqeuclidean"))[1]], room


def _free_cells(islands: list[Row], height: int, scale: float) -> Points:
    """Return the places where a dot may go, which are those that no topic's label covers."""
    cells = honeycomb(WIDTH, height, STEP)
    for island in islands:
        half = len(island["text"]) * LETTER / 2 * scale + 6, 8 * scale + 3
        cells = cells[(np.abs(cells - (island["x"], island["y"])) > half).any(axis=1)]
    return cells


def _short(topic_label: str, letters: int) -> str:
    words = topic_label.split(", ")
    while len(words) > 1 and len(", ".join(words)) > letters:
        words.pop()
    return shortened(", ".join(words), letters)
