"""A drawing of works and their co-citations."""

import numpy as np
from scipy.sparse.csgraph import shortest_path

from uniz_pipeline.queries.space import Row
from uniz_pipeline.web.drawings.layout import Points, embed, fit, label, shortened

WIDTH, HEIGHT = 1100, 600
STRONGEST = 4  # edges that are drawn for each work; with all of them, none could be followed
LABELS = 24


def _evened(points: Points) -> Points:
    """Spread the points to an even density, or the most cited works would crowd the middle."""
    offsets = points - np.median(points, axis=0)
    radii = np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-9
    ranks = radii.argsort(axis=0).argsort(axis=0)
    return np.asarray(offsets / radii * np.sqrt(ranks)) if len(points) > 8 else points


def draw_network(nodes: list[Row], edges: list[Row], chosen: str) -> Row:
    place = {node["work_id"]: n for n, node in enumerate(nodes)}
    weights = np.zeros((len(nodes), len(nodes)))
    for edge in edges:
        weights[place[edge["work_a"]], place[edge["work_b"]]] = edge["weight"]
    weights = np.maximum(weights, weights.T) / max(weights.max(), 1e-12)
    kept = np.zeros(weights.shape, bool)
    np.put_along_axis(kept, np.argsort(-weights, kind="stable")[:, :STRONGEST], True, axis=1)
    weights *= kept | kept.T

    distances = shortest_path((weights > 0) * (1.6 - np.sqrt(weights)), directed=False)
    distances[np.isinf(distances)] = distances[np.isfinite(distances)].max() + 1
    height = HEIGHT if len(nodes) > 8 else HEIGHT // 2
    points = fit(_evened(embed(distances)), WIDTH, height, (110, 30)).round(1).tolist()
    most = max(node["cited_by"] for node in nodes) or 1
    marks: list[Row] = [
        node
        | {"x": x, "y": y, "r": round(4 + 11 * (node["cited_by"] / most) ** 0.5, 1)}
        | {"text": shortened(node["title"] or node["work_id"], 34), "label_at": None}
        for node, (x, y) in zip(nodes, points, strict=True)
    ]
    first = sorted(marks, key=lambda m: (m["work_id"] != chosen, not m["inside"], -m["cited_by"]))
    label(first, LABELS, WIDTH, height)
    lines = [
        {"a": marks[a], "b": marks[b], "width": round(0.6 + 3.4 * weights[a, b] ** 0.7, 1)}
        for a, b in zip(*np.nonzero(np.triu(weights)), strict=True)
    ]
    return {"width": WIDTH, "height": height, "marks": marks, "lines": lines}
