"""Commands that answer a question. Each calls the method of `open_project` that has its name."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import Argument, Option

from uniz_pipeline.cli import output
from uniz_pipeline.cli.output import Rows

if TYPE_CHECKING:
    from uniz_pipeline.queries.space import Space

commands = click.Group()

NAME = Argument(["name"])
ENTITY = Argument(["entity"], metavar="TYPE:ID")
JSON = Option(["--json", "as_json"], is_flag=True, help="Print a JSON array of objects.")
FILTERS = (
    Option(
        ["--where"],
        multiple=True,
        metavar="ATTRIBUTE=VALUE",
        help="Only what has it. Repeat it: any value of one attribute, and all attributes.",
    ),
    Option(
        ["--among"],
        multiple=True,
        metavar="ID",
        callback=lambda context, option, ids: ids or None,
        help="Rank just these, seen or not. Repeat it.",
    ),
    Option(["--exclude"], multiple=True, metavar="ID", help="Leave this out. Repeat it."),
)


def top(default: int | None = 10) -> Option:
    help = "How many." if default else "How many; by default all."
    return Option(["-k"], type=click.IntRange(1), default=default, help=help)


def having(fields: str) -> Option:
    return Option(["--text"], default="", help=f"Only those with all these words in {fields}.")


def question(
    command: str,
    help: str,
    *parameters: click.Parameter,
    show: Callable[[Rows], None] = output.print_table,
    is_list: bool = False,
) -> None:
    """Add a command. `show` prints its answer for people, who are told if a list goes on."""

    @commands.command(command, help=help, params=[*parameters, JSON])
    @click.pass_obj
    def ask(project_dir: Path, /, as_json: bool, **given: Any) -> None:
        from uniz_pipeline.queries.open_project import open_project

        given = {key: _decoded(value) for key, value in given.items()}
        project, name = open_project(project_dir), given.get("name", "")
        by_topics = command in ("compare", "infer") or given.get("by") == "topics"
        if by_topics and not project.space(name).info.get("predicts", True):
            warning = f"the topics of {name} predict nothing, so they mean nothing here."
            output.note(f"Warning: {warning}")
        if _needs_later_tables(command, given) and project.section(name).is_older_library:
            output.note(
                f"An older UniZ built {name}, and did not store this. Run `uniz run {name}`."
            )
        answer, k = getattr(project, command), given.get("k")
        if as_json or not (is_list and k):
            (output.print_json if as_json else show)(answer(**given))
            return
        rows = answer(**given | {"k": k + 1})
        show(rows[:k])
        if len(rows) > k:
            output.note(f"There are more than {k:,}. A larger -k lists them.")
        if command == "search" and given["type"] != "method":
            _note_method(project.space(name), given["text"], bool(rows))


def _needs_later_tables(command: str, given: dict[str, Any]) -> bool:
    """Return whether a question is about problems, methods or the dates of adding papers."""
    is_of_dates = bool(given.get("new") or given.get("added_since"))
    return command == "health" or given.get("type") == "method" or is_of_dates


def _decoded(value: Any) -> Any:
    """Replace the bytes of an argument that are not UTF-8, which no query could take."""
    if isinstance(value, tuple):
        return tuple(map(_decoded, value))
    return click.format_filename(value) if isinstance(value, str) else value


def _note_method(space: "Space", text: str, has_hits: bool) -> None:
    """Say so if a query is a method's name or nearly one, since most methods have no listing."""
    from uniz_pipeline.queries.method_names import named_methods, near_names

    if named := named_methods(space, text):
        own = named[0]
        output.note(f'{own["name"]} is a method, from "{own["title"]}". `--type method` lists it.')
    elif not has_hits and (hint := near_names(space, text)):
        output.note(hint.strip())


question("sql", "Run a read-only query on the warehouse.", Argument(["query"]))
question(
    "topics",
    "Show each topic's top entities of every type.",
    NAME,
    top(6),
    Option(
        ["--level"],
        type=click.IntRange(1),
        metavar="N",
        help="Merge the topics into N broader ones.",
    ),
    show=output.print_topics,
)
question(
    "similar",
    "List an entity's neighbours, and say why. A name works in place of ID.\n\n"
    "Several entities are one question.",
    NAME,
    Argument(["entity"], nargs=-1, required=True, metavar="TYPE:ID..."),
    Option(["--type"], metavar="TYPE", help="Of the neighbours; by default its own."),
    Option(["--by"], default="ranker", help="ranker, or topics for the paper's cosine."),
    *FILTERS,
    top(),
    is_list=True,
)
question(
    "complete",
    "Suggest queries or items for a prefix, best first. It never lists users.",
    NAME,
    Argument(["prefix"]),
    Option(["--type"], metavar="TYPE", help="By default, a log's queries and pages."),
    top(),
)
question(
    "compare",
    "Give two entities' similarity and shared topics.",
    NAME,
    Argument(["first"], metavar="TYPE:ID"),
    Argument(["second"], metavar="TYPE:ID"),
    show=output.print_comparison,
)
question(
    "infer",
    "Give the topics and neighbours of a new text.",
    NAME,
    Argument(["text"]),
    Option(["--type"], metavar="TYPE", help="Of the neighbours; by default that of the texts."),
    top(),
    show=output.print_inference,
)
question(
    "explain",
    "Say which priors and which edges gave an entity its topics.",
    NAME,
    ENTITY,
    top(),
    show=output.print_explanation,
)
question(
    "recommend",
    "Recommend what a user has no edge to yet, and say why.",
    NAME,
    Option(["--type"], help="For a log: page, which is the default, or query."),
    Argument(["user"], required=False, metavar="[USER]"),
    Option(["--query", "queries"], multiple=True, help="A query of a new user. May be repeated."),
    Option(
        ["--after"], multiple=True, metavar="ID", help="A page just seen. Repeat it, oldest first."
    ),
    Option(["--repeats"], is_flag=True, help="Also rank what the user already has."),
    *FILTERS,
    top(),
)
question("trends", "List the topics of a log whose share has risen most.", NAME, top())
question(
    "search",
    "Search a library's algorithms, papers or methods.",
    NAME,
    Argument(["text"]),
    Option(["--type"], default="algorithm", help="algorithm, paper or method."),
    top(),
    Option(["--ranking"], default="default", help="default, bm25, tfidf or expansion."),
    show=output.print_matches,
    is_list=True,
)
question(
    "related",
    "List algorithms and works that address the same problem, with the evidence.\n\n"
    "ID is that of an algorithm, paper or work; a title, DOI or file; or a method's name. "
    "Several are one question.",
    NAME,
    Argument(["id"], nargs=-1, required=True),
    Option(["--type"], help="algorithm, work, or method for the baselines to compare with."),
    top(),
    show=output.print_related,
    is_list=True,
)
question(
    "papers",
    "List a library's papers.",
    NAME,
    having("the title, authors, year, venue, DOI or file"),
    Option(["--sort"], default="title", help="title, year, author, cited_by, algorithms or added."),
    Option(["--reverse"], is_flag=True, help="Sort the other way round."),
    Option(["--new"], is_flag=True, help="Only those of the last day on which any was added."),
    Option(["--added-since"], metavar="YYYY-MM-DD", help="Only those added on or after this day."),
    Option(["--records"], is_flag=True, help="Only those with no full text."),
    top(None),
    show=output.print_papers,
    is_list=True,
)
question(
    "missing",
    "List the most cited works that a library lacks.",
    NAME,
    having("the title, authors, year, venue or DOI"),
    top(20),
    show=output.print_missing,
    is_list=True,
)
question(
    "health",
    "List what was read badly in a library, with the correction to make.",
    NAME,
    having("the title, file or problem"),
    top(None),
    show=output.print_problems,
    is_list=True,
)


@commands.command()
@click.argument("name")
@click.option(
    "-o",
    "path",
    type=Path,
    required=True,
    help="A .parquet, .csv or .duckdb file, or a folder. For a library also .bib, .gexf or .json.",
)
@click.option("--format", help="For a folder: parquet or csv.")
@click.option("--force", is_flag=True, help="Replace existing files.")
@click.option(
    "--min-citations",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="For .bib, .gexf and .json: leave out missing works with fewer citations.",
)
@click.pass_obj
def export(project_dir: Path, /, name: str, path: Path, format: str | None, **options: Any) -> None:
    """Write vectors and tables as Parquet, CSV or a DuckDB file.

    For a library, .bib is BibTeX. Its co-citation network is .gexf for Gephi, and .json for
    VOSviewer.
    """
    from uniz_pipeline.queries.open_project import open_project

    print(*open_project(project_dir).export(name, path, format, **options), sep="\n")
