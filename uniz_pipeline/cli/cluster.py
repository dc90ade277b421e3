"""The command that clusters any graph."""

from pathlib import Path
from typing import Annotated

import typer

from uniz_pipeline.cli.output import note

commands = typer.Typer()


@commands.command()
def cluster(
    context: typer.Context,
    graph: Annotated[
        Path, typer.Argument(metavar="GRAPH.abc", help="Lines of label label weight.")
    ],
    out: Annotated[Path, typer.Option("-o", help="Gets a line of labels for each cluster.")],
    inflation: Annotated[float, typer.Option("-I", help="Higher gives finer clusters.")] = 2.0,
    threads: Annotated[int | None, typer.Option(min=1)] = None,
) -> None:
    """Cluster any graph by MCL, as `mcl --abc` does. It needs no project."""
    from uniz_pipeline.clustering.abc import cluster_file

    note(f"{cluster_file(context.obj / graph, context.obj / out, inflation, threads):,} clusters")
