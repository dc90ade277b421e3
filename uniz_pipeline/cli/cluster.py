"""The command that clusters any graph."""

from pathlib import Path

import click

from uniz_pipeline.cli.output import note
from uniz_pipeline.machine import parse_size


@click.command(context_settings={"show_default": True})
@click.argument("graph", type=Path, metavar="GRAPH.abc")
@click.option("-o", "out", type=Path, required=True, help="Gets a line of labels for each cluster.")
@click.option("-I", "inflation", default=2.0, help="Higher gives finer clusters.")
@click.option("--threads", type=click.IntRange(min=1), help="By default, all cores.")
@click.option("--memory", metavar="SIZE", help="Such as 4GB. By default, half of the machine's.")
@click.pass_obj
def cluster(
    folder: Path, graph: Path, out: Path, inflation: float, threads: int | None, memory: str | None
) -> None:
    """Cluster any graph by MCL, as `mcl --abc` does. It needs no project.

    GRAPH.abc has lines of label label weight.
    """
    from uniz_pipeline.clustering.abc import cluster_file
    from uniz_pipeline.tables.notes import noting_to

    budget = None if memory is None else parse_size(memory)
    with noting_to(note):
        found = cluster_file(folder / graph, folder / out, inflation, threads, budget)
    if found.note:
        note(found.note)
    note(f"{found.clusters:,} clusters")
