"""Commands that answer a question from the published results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uniz_pipeline.cli.output import (
    Rows,
    print_json,
    print_related,
    print_table,
    print_topics,
    printable,
)

if TYPE_CHECKING:
    from uniz_pipeline.queries.project import OpenProject

commands = typer.Typer()

Name = Annotated[str, typer.Argument(metavar="NAME", help="A section of uniz.yaml.")]
Entity = Annotated[str, typer.Argument(metavar="TYPE:ID", help="A name works in place of ID.")]
OfType = Annotated[str | None, typer.Option("--type", help="Only entities of this type.")]
Top = Annotated[int, typer.Option("-k", min=1, help="How many.")]
Json = Annotated[bool, typer.Option("--json", help="Print a JSON array of objects.")]


def opened(context: typer.Context) -> "OpenProject":
    from uniz_pipeline.queries.project import open_project

    return open_project(context.obj)


def show(rows: Rows, as_json: bool) -> None:
    (print_json if as_json else print_table)(rows)


@commands.command()
def sql(context: typer.Context, query: str, as_json: Json = False) -> None:
    """Run a read-only query on the warehouse."""
    show(opened(context).sql(query), as_json)


@commands.command()
def topics(context: typer.Context, name: Name, k: Top = 6, as_json: Json = False) -> None:
    """Show each topic's top entities of every type."""
    (print_json if as_json else print_topics)(opened(context).topics(name, k))


@commands.command()
def similar(
    context: typer.Context,
    name: Name,
    entity: Entity,
    of_type: OfType = None,
    k: Top = 10,
    as_json: Json = False,
) -> None:
    """List the entities nearest to one."""
    show(opened(context).similar(name, entity, of_type, k), as_json)


@commands.command()
def compare(
    context: typer.Context, name: Name, first: Entity, second: Entity, as_json: Json = False
) -> None:
    """Give two entities' similarity and shared topics."""
    rows = opened(context).compare(name, first, second)
    if as_json:
        return print_json(rows)
    (row,) = rows
    print(printable(f"{row['a_name']} and {row['b_name']}: similarity {row['similarity']:.3f}"))
    return print_table(row["shared_topics"], "Shared topics")


@commands.command()
def infer(
    context: typer.Context,
    name: Name,
    text: str,
    of_type: OfType = None,
    k: Top = 10,
    as_json: Json = False,
) -> None:
    """Give the topics and neighbours of a new text."""
    rows = opened(context).infer(name, text, of_type, k)
    if as_json:
        return print_json(rows)
    (row,) = rows
    print_table(row["main_topics"], f"Topics, from the words {', '.join(row['known_terms'])}")
    return print_table(row["neighbours"], "Neighbours")


@commands.command()
def explain(
    context: typer.Context, name: Name, entity: Entity, k: Top = 10, as_json: Json = False
) -> None:
    """Say which priors and which edges gave an entity its topics."""
    rows = opened(context).explain(name, entity, k)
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
def recommend(
    context: typer.Context,
    name: Name,
    of_type: Annotated[str, typer.Option("--type", help="For a log: query or page.")],
    user: Annotated[str | None, typer.Argument(metavar="[USER]")] = None,
    queries: Annotated[
        list[str] | None, typer.Option("--query", help="What a new user has searched for; repeats.")
    ] = None,
    k: Top = 10,
    as_json: Json = False,
) -> None:
    """Recommend what a user has no edge to yet, and say why."""
    show(opened(context).recommend(name, user, of_type, k, queries or ()), as_json)


@commands.command()
def trends(context: typer.Context, name: Name, k: Top = 10, as_json: Json = False) -> None:
    """List the topics of a log whose share has risen most."""
    show(opened(context).trends(name, k), as_json)


@commands.command()
def search(
    context: typer.Context,
    name: Name,
    text: str,
    of_type: Annotated[str, typer.Option("--type", help="algorithm or paper.")] = "algorithm",
    k: Top = 10,
    ranking: Annotated[str, typer.Option(help="default, bm25, tfidf or expansion.")] = "default",
    as_json: Json = False,
) -> None:
    """Search a library's algorithms or papers."""
    rows = opened(context).search(name, text, of_type, k, ranking)
    keys = ("algorithm_id", "caption") if of_type == "algorithm" else ("paper_id",)
    brief = [{key: row[key] for key in (*keys, "title", "year", "score")} for row in rows]
    show(rows if as_json else brief, as_json)


@commands.command()
def related(
    context: typer.Context,
    name: Name,
    asked: Annotated[
        str, typer.Argument(metavar="ID", help="Of an algorithm, paper or work; or a title.")
    ],
    of_type: Annotated[str | None, typer.Option("--type", help="algorithm or work.")] = None,
    k: Top = 10,
    as_json: Json = False,
) -> None:
    """List algorithms and works that address the same problem, with the evidence."""
    rows = opened(context).related(name, asked, k, of_type)
    (print_json if as_json else print_related)(rows)


@commands.command()
def export(
    context: typer.Context,
    name: Name,
    path: Annotated[
        Path, typer.Option("-o", help="A .parquet, .csv or .duckdb file, or a folder.")
    ],
    format: Annotated[str | None, typer.Option(help="For a folder: parquet or csv.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace existing files.")] = False,
) -> None:
    """Write vectors and tables as Parquet, CSV or a DuckDB file."""
    for file in opened(context).export(name, path, format, force=force):
        print(file)
