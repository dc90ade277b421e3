"""Answers on the terminal: JSON for programs, tables for people."""

import json
import math
import re
import sys
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import groupby
from typing import Any

Rows = Sequence[Mapping[str, Any]]
CAPTION = 100  # characters, at most, in a list for people


def printable(text: str) -> str:
    """Replace control codes with spaces, so that users' text cannot drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def note(message: str) -> None:
    sys.stdout.flush()  # so that it follows the answer where both go to one pipe
    print(printable(message), file=sys.stderr)


def print_json(rows: Rows) -> None:
    print(json.dumps(_plain(rows), default=str))


def _plain(value: Any) -> Any:
    """Convert a value for JSON, which has neither NaN nor a decimal type."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value


def print_table(rows: Rows, title: str | None = None) -> None:
    from rich.console import Console
    from rich.table import Table

    # In a pipe, a row stays on one line.
    width = None if sys.stdout.isatty() else 10_000
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    if title:
        console.print(f"\n{printable(title)}", style="bold")
    if not rows:
        console.print("No rows.")
        return
    table = Table(box=None, pad_edge=False, header_style="dim")
    for column, value in rows[0].items():
        numeric = isinstance(value, int | float)
        table.add_column(printable(column), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row.values()))
    with console.capture() as capture:
        console.print(table)
    print(*(line.rstrip() for line in capture.get().splitlines()), sep="\n")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_cell, value)) + "]"
    return "" if value is None else printable(str(value))


def print_topics(rows: Rows) -> None:
    for (topic, label), members in groupby(rows, key=lambda row: (row["topic"], row["label"])):
        by_type = groupby(members, key=lambda row: row["entity_type"])
        table = [
            {"type": t, "top entities": "; ".join(r["name"] for r in top)} for t, top in by_type
        ]
        print_table(table, f"Topic {topic}: {label}")


def print_related(rows: Rows) -> None:
    for row in rows:
        own = row.get("name") or row["caption"]
        what = (
            f"{_clipped(own)}, in {row['title']}"
            if own not in (None, "", row["title"])
            else row["title"]
        )
        lines = [f"{row['score']:.2f}  {row['algorithm_id'] or row['work_id']}  {what}"]
        lines += [row["why"]]
        lines += [f'> {each["sentence"]} (from "{each["title"]}")' for each in row["quotes"][:1]]
        _print_entry(*lines)
    if not rows:
        print("Nothing is related to it.")


def print_papers(rows: Rows) -> None:
    print_table(
        [
            {
                "paper_id": row["paper_id"],
                "title": row["title"] + " (no full text)" * row["is_record"],
                "authors": _first_of(row["authors"] or [], 1, "et al."),
                **{key: row[key] for key in ("year", "cited_by", "algorithms", "added")},
            }
            for row in rows
        ]
    )


def print_missing(rows: Rows) -> None:
    for row in rows:
        about = [_first_of(row["authors"], 3, "et al."), row["year"], row["venue"], row["url"]]
        titles = [f'"{paper["title"]}"' for paper in row["citing"]]
        rest = f"and {len(titles) - 2:,} more, which --json lists"
        _print_entry(
            f"{row['cited_by']:>4}  {row['work_id']}  {row['title'] or ''}",
            " · ".join(map(str, filter(None, about))),
            f"Cited by {_first_of(titles, 2, rest)}",
        )
    if not rows:
        print("No such work is missing.")


def print_problems(rows: Rows) -> None:
    for (file, paper_id), own in groupby(rows, key=lambda row: (row["file"], row["paper_id"])):
        lines = (text for row in own for text in (row["problem"], f"  {row['correction'] or ''}"))
        _print_entry(f"{file}  {paper_id or ''}", *lines)
    if not rows:
        print("No problem is listed.")


def _print_entry(first: str, *others: str) -> None:
    lines = [first, *(f"      {line}" for line in others if line.strip())]
    print(*(printable(line).rstrip() for line in lines), sep="\n")


def _clipped(caption: str) -> str:
    """Return the start of a caption, since that of a figure may be a whole paragraph."""
    return caption if len(caption) <= CAPTION else f"{caption[: CAPTION - 1].rstrip()}…"


def _first_of(names: Sequence[str], most: int, rest: str) -> str:
    return ", ".join(names[:most]) + f" {rest}" * (len(names) > most)


def print_comparison(rows: Rows) -> None:
    (row,) = rows
    print(printable(f"{row['a_name']} and {row['b_name']}: similarity {row['similarity']:.3f}"))
    print_table(row["shared_topics"], "Shared topics")


def print_inference(rows: Rows) -> None:
    (row,) = rows
    print_table(row["main_topics"], f"Topics, from the words {', '.join(row['known_terms'])}")
    print_table(row["neighbours"], "Neighbours")


def print_explanation(rows: Rows) -> None:
    def brief(topics: Rows) -> str:
        return "; ".join(f"{each['topic']} ({each['share']:.0%})" for each in topics[:3])

    (row,) = rows
    print_table(row["main_topics"], f"Topics of {row['name']}")
    print_table([s | {"main_topics": brief(s["main_topics"])} for s in row["sources"]], "Sources")
    print_table(row["edges"], "The edges that bear them out most")


def print_matches(rows: Rows) -> None:
    """Print the algorithms, papers or methods that a search has found, without their text."""
    first = rows[0] if rows else {}
    if "method_id" in first:
        keys = ["id", "name", "long_form", "papers"]
        rows = [{**row, "id": row["method_id"] or row["work_id"]} for row in rows]
    else:
        keys = ["algorithm_id", "caption"] if first.get("algorithm_id") else ["paper_id"]
    shown = ({**row, "caption": _clipped(row.get("caption") or "")} for row in rows)
    print_table([{key: row[key] for key in (*keys, "title", "year", "score")} for row in shown])
