"""Refuse text that would pass for a table but is none, and say what reads it."""

import json
import re

from uniz_pipeline.errors import InputError
from uniz_pipeline.sql import literal
from uniz_pipeline.tables.notes import file_being_read

# The Common Log Format of Apache and nginx, maybe after a virtual host.
_REQUEST = re.compile(r'(?:\S+ ){3,4}\[\d\d/\w{3}/\d{4}:[^\]]*\] "')
_GRAPH_FORMATS = {
    "Pajek's format": r"(?i)(?:%.*\n)*\*(?:vertices \d|network )",
    "GraphML or GEXF": r"(?:<[?!][^>]*>\s*)*<(?:graphml|gexf)\b",
    "DIMACS format": r"(?:c.*\n)*p (?:edge|sp|col|max) \d+ \d+\n",
    "GML": r"(?:(?:Creator|Version) .*\n)*graph\s+\[\s",
    "Graphviz's format": r"(?:strict )?(?:di)?graph(?: \S+)? ?\{\s",
}


def check_is_table(opening: str) -> None:
    """Refuse a web server's access log, or a graph in a format of its own."""
    lines = opening.split("\n", 5)[:5]
    if 2 * sum(bool(_REQUEST.match(line)) for line in lines) >= max(1, sum(map(bool, lines))):
        raise InputError(
            "it is a web server's access log, in which only you can tell searches and pages from "
            f"other requests. In place of `files`, adapt {as_query(_access_log_query())} with "
            "`columns: {user: visitor, time: time, query: search, page: page}`."
        )
    for name, start in _GRAPH_FORMATS.items():
        if re.match(start, opening):
            raise InputError(f"it is a graph in {name}. Export its edges as a table, one a row.")


def _access_log_query() -> str:
    request = r"(\S+) \S+ \S+ \[(.*?)\] .GET (\S+) \S+ (?:200|304) "
    lines = sql_lines()
    asset = "^[^?]*[.](css|js|png|jpe?g|gif|svg|ico|woff2?)([?]|$)"
    return (
        "SELECT visitor, time, "
        "try(url_decode(replace(regexp_extract(url, '[?&]q=([^&]*)', 1), '+', ' '))) AS search, "
        "CASE WHEN search = '' THEN url END AS page FROM (SELECT "
        f"unnest(regexp_extract(line, '{request}', ['visitor', 'time', 'url'])) FROM {lines}) "
        f"WHERE url <> '' AND NOT regexp_matches(url, '{asset}')"
    )


def sql_lines() -> str:
    """Return SQL for a table of each `line` of the file being read, which may be gzipped."""
    file = literal(file_being_read())
    return f"read_csv({file}, columns = {{line: VARCHAR}}, delim = '', quote = '', header = false)"


def as_query(sql: str) -> str:
    """Return the `query` setting with this SQL, ready to be pasted into uniz.yaml."""
    return f"`query: {json.dumps(sql, ensure_ascii=False)}`"
