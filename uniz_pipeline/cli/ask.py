"""Commands that answer a question from the published results."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from uniz_pipeline.cli.output import (
    Rows,
    note,
    print_json,
    print_related,
    print_table,
    print_topics,
    printable,
)

if TYPE_CHECKING:
    from uniz_pipeline.queries.open_project import OpenProject

commands = click.Group()

Command = TypeVar("Command", bound=Callable[..., None])
NAME = click.argument("name")
OF_TYPE = click.option("--type", "of_type", metavar="TYPE", help="Only entities of this type.")
JSON = click.option("--json", "as_json", is_flag=True, help="Print a JSON array of objects.")


def top(default: int = 10) -> Callable[[Command], Command]:
    return click.option("-k", type=click.IntRange(1), default=default, help="How many.")


def opened(project_dir: Path) -> "OpenProject":
    from uniz_pipeline.queries.open_project import open_project

    return open_project(project_dir)


def comparing(project_dir: Path, name: str) -> "OpenProject":
    """The project, for an answer that rests on the topics; with a warning if they mean nothing."""
    project = opened(project_dir)
    if not project.space(name).info.get("predicts", True):
        note(f"Warning: the topics of {name} predict nothing, so these scores mean nothing.")
    return project


def show(rows: Rows, as_json: bool) -> None:
    (print_json if as_json else print_table)(rows)


@commands.command()
@click.argument("query")
@JSON
@click.pass_obj
def sql(project_dir: Path, query: str, as_json: bool) -> None:
    """Run a read-only query on the warehouse."""
    show(opened(project_dir).sql(query), as_json)


@commands.command()
@NAME
@top(6)
@JSON
@click.pass_obj
def topics(project_dir: Path, name: str, k: int, as_json: bool) -> None:
    """Show each topic's top entities of every type."""
    (print_json if as_json else print_topics)(opened(project_dir).topics(name, k))


@commands.command()
@NAME
@click.argument("entity", metavar="TYPE:ID")
@OF_TYPE
@top()
@JSON
@click.pass_obj
def similar(
    project_dir: Path, name: str, entity: str, of_type: str | None, k: int, as_json: bool
) -> None:
    """List the entities nearest to one. A name works in place of ID."""
    show(comparing(project_dir, name).similar(name, entity, of_type, k), as_json)


@commands.command()
@NAME
@click.argument("first", metavar="TYPE:ID")
@click.argument("second", metavar="TYPE:ID")
@JSON
@click.pass_obj
def compare(project_dir: Path, name: str, first: str, second: str, as_json: bool) -> None:
    """Give two entities' similarity and shared topics."""
    rows = comparing(project_dir, name).compare(name, first, second)
    if as_json:
        return print_json(rows)
    (row,) = rows
    print(printable(f"{row['a_name']} and {row['b_name']}: similarity {row['similarity']:.3f}"))
    return print_table(row["shared_topics"], "Shared topics")


@commands.command()
@NAME
@click.argument("text")
@OF_TYPE
@top()
@JSON
@click.pass_obj
def infer(
    project_dir: Path, name: str, text: str, of_type: str | None, k: int, as_json: bool
) -> None:
    """Give the topics and neighbours of a new text."""
    rows = comparing(project_dir, name).infer(name, text, of_type, k)
    if as_json:
        return print_json(rows)
    (row,) = rows
    print_table(row["main_topics"], f"Topics, from the words {', '.join(row['known_terms'])}")
    return print_table(row["neighbours"], "Neighbours")


@commands.command()
@NAME
@click.argument("entity", metavar="TYPE:ID")
@top()
@JSON
@click.pass_obj
def explain(project_dir: Path, name: str, entity: str, k: int, as_json: bool) -> None:
    """Say which priors and which edges gave an entity its topics."""
    rows = opened(project_dir).explain(name, entity, k)
    if as_json:
        return print_json(rows)
    (row,) = rows
    print_table(row["main_topics"], f"Topics of {row['name']}")
    sources = [
        source
        | {
            "main_topics": "; ".join(
                f"{t['topic']} ({t['share']:.0%})" for t in source["main_topics"][:3]
            )
        }
        for source in row["sources"]
    ]
    print_table(sources, "Sources")
    return print_table(row["edges"], "The edges that bear them out most")


@commands.command()
@NAME
@click.option("--type", "of_type", required=True, help="For a log: query or page.")
@click.argument("user", required=False, metavar="[USER]")
@click.option(
    "--query", "queries", multiple=True, help="What a new user has searched for; repeats."
)
@top()
@JSON
@click.pass_obj
def recommend(
    project_dir: Path,
    name: str,
    of_type: str,
    user: str | None,
    queries: tuple[str, ...],
    k: int,
    as_json: bool,
) -> None:
    """Recommend what a user has no edge to yet, and say why."""
    show(comparing(project_dir, name).recommend(name, user, of_type, k, queries), as_json)


@commands.command()
@NAME
@top()
@JSON
@click.pass_obj
def trends(project_dir: Path, name: str, k: int, as_json: bool) -> None:
    """List the topics of a log whose share has risen most."""
    show(opened(project_dir).trends(name, k), as_json)


@commands.command()
@NAME
@click.argument("text")
@click.option("--type", "of_type", default="algorithm", help="algorithm or paper.")
@top()
@click.option("--ranking", default="default", help="default, bm25, tfidf or expansion.")
@JSON
@click.pass_obj
def search(
    project_dir: Path, name: str, text: str, of_type: str, k: int, ranking: str, as_json: bool
) -> None:
    """Search a library's algorithms or papers."""
    rows = opened(project_dir).search(name, text, of_type, k, ranking)
    keys = ("algorithm_id", "caption") if of_type == "algorithm" else ("paper_id",)
    brief = [{key: row[key] for key in (*keys, "title", "year", "score")} for row in rows]
    show(rows if as_json else brief, as_json)


@commands.command()
@NAME
@click.argument("asked", metavar="ID")
@click.option("--type", "of_type", help="algorithm or work.")
@top()
@JSON
@click.pass_obj
def related(
    project_dir: Path, name: str, asked: str, of_type: str | None, k: int, as_json: bool
) -> None:
    """List algorithms and works that address the same problem, with the evidence.

    ID is that of an algorithm, paper or work; or a title.
    """
    rows = opened(project_dir).related(name, asked, k, of_type)
    (print_json if as_json else print_related)(rows)


@commands.command()
@NAME
@click.option(
    "-o", "path", type=Path, required=True, help="A .parquet, .csv or .duckdb file, or a folder."
)
@click.option("--format", help="For a folder: parquet or csv.")
@click.option("--force", is_flag=True, help="Replace existing files.")
@click.pass_obj
def export(project_dir: Path, name: str, path: Path, format: str | None, force: bool) -> None:
    """Write vectors and tables as Parquet, CSV or a DuckDB file."""
    for file in opened(project_dir).export(name, path, format, force=force):
        print(file)
