"""Write a library's co-citation network for Gephi, as GEXF, and for VOSviewer, as its JSON."""

import html
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection
from lxml import etree

from uniz_pipeline.errors import UniZError
from uniz_pipeline.queries.holdings import doi_url
from uniz_pipeline.queries.space import Row, rows

Edge = tuple[str, str, float, int]  # two works, their weight and their papers
GEXF = "http://www.gexf.net/1.2draft"
MOST_CLUSTERS = 1000  # VOSviewer refuses a file that has a higher number
_ATTRIBUTES = {
    **dict.fromkeys(("title", "authors", "venue", "doi", "cluster_keywords"), "string"),
    **dict.fromkeys(("year", "citations", "cluster"), "integer"),
    "in_library": "boolean",
}
# A record may state a co-citation with an id that no work has.
_NODES = """
    SELECT work_id, coalesce(title, work_id) AS title, array_to_string(authors, '; ') AS authors,
        venue, doi, year, coalesce(cited_by, 0) AS citations, paper_id IS NOT NULL AS in_library,
        cluster_id AS cluster, array_to_string(keywords, ', ') AS cluster_keywords
    FROM (FROM clusters WHERE is_default)
    LEFT JOIN (FROM cluster_keywords WHERE is_default) USING (cluster_id)
    LEFT JOIN works USING (work_id)
    ORDER BY work_id
"""
_EDGES = "SELECT work_a, work_b, weight, papers FROM cocitations ORDER BY work_a, work_b"
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_gexf(con: DuckDBPyConnection, path: Path, min_citations: int = 0) -> None:
    """Write an element at a time, since a large library's tree would take gigabytes."""
    nodes, edges = _network(con, min_citations)
    with (
        path.open("wb") as file,
        etree.xmlfile(file, encoding="UTF-8") as xml,
    ):
        xml.write_declaration()
        with (
            xml.element("gexf", xmlns=GEXF, version="1.2"),
            xml.element("graph", mode="static", defaultedgetype="undirected"),
        ):
            for of, kinds in (("node", _ATTRIBUTES), ("edge", {"papers": "integer"})):
                with xml.element("attributes", {"class": of}):
                    for name, kind in kinds.items():
                        xml.write(etree.Element("attribute", id=name, title=name, type=kind))
            with xml.element("nodes"):
                for node in nodes:
                    values = {name: node[name] for name in _ATTRIBUTES}
                    xml.write(_element("node", values, id=node["work_id"], label=node["title"]))
            with xml.element("edges"):
                for id, (a, b, weight, papers) in enumerate(edges):
                    values = {"papers": papers}
                    xml.write(_element("edge", values, id=id, source=a, target=b, weight=weight))


def _element(tag: str, values: Row, **own: object) -> Any:
    """Return a node or an edge, with the `values` of the attributes that the graph declares."""
    made = etree.Element(tag, {name: _text(value) for name, value in own.items()})
    held = etree.SubElement(made, "attvalues")
    for name, value in values.items():
        if value not in (None, ""):
            etree.SubElement(held, "attvalue", {"for": name, "value": _text(value)})
    return made


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else _NOT_XML.sub(" ", str(value))


def write_vosviewer(con: DuckDBPyConnection, path: Path, min_citations: int = 0) -> None:
    """Write items and links with no coordinates, which VOSviewer then computes."""
    nodes, edges = _network(con, min_citations)
    numbers = {node["work_id"]: number for number, node in enumerate(nodes, 1)}
    named = dict(sorted({node["cluster"]: node["cluster_keywords"] for node in nodes}.items()))
    clusters = dict(zip(named, range(1, MOST_CLUSTERS + 1), strict=False))
    network = {
        "items": [_item(numbers[node["work_id"]], node, clusters) for node in nodes],
        "links": [
            {"source_id": numbers[a], "target_id": numbers[b], "strength": weight}
            for a, b, weight, _ in edges
        ],
        "clusters": [
            {"cluster": number, "label": named[id]} for id, number in clusters.items() if named[id]
        ],
    }
    path.write_text(json.dumps({"network": network}, ensure_ascii=False), encoding="utf-8")


def _item(number: int, node: Row, clusters: Mapping[int, int]) -> Row:
    about = (str(node[name]) for name in ("title", "authors", "venue", "year") if node[name])
    item = {
        "id": number,
        "label": node["title"],
        "description": "<br>".join(map(html.escape, about)),  # VOSviewer shows it as HTML
        "weights": {"Citations": node["citations"]},
        "scores": {"In library": int(node["in_library"])},
    }
    if node["year"]:
        item["scores"]["Year"] = node["year"]
    if node["doi"]:
        item["url"] = doi_url(node["doi"])
    if node["cluster"] in clusters:
        item["cluster"] = clusters[node["cluster"]]
    return item


def _network(con: DuckDBPyConnection, min_citations: int) -> tuple[list[Row], list[Edge]]:
    """Return the works that are co-cited, and their links. Little cited ones may be left out."""
    nodes = [n for n in rows(con.sql(_NODES)) if n["in_library"] or n["citations"] >= min_citations]
    kept = {node["work_id"] for node in nodes}
    edges = [edge for edge in con.sql(_EDGES).fetchall() if edge[0] in kept and edge[1] in kept]
    if not edges:
        which = " with so many citations" if min_citations > 1 else ""
        raise UniZError(
            f"No paper cites two works{which} together, so there is no network to write."
        )
    linked = {work for edge in edges for work in edge[:2]}
    return [node for node in nodes if node["work_id"] in linked], edges
