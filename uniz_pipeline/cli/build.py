"""Commands that start, check and build a project."""

import logging
import os
import shlex
import shutil
import sys
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from uniz_pipeline.cli.output import note, print_table, print_topics
from uniz_pipeline.errors import UniZError

if TYPE_CHECKING:
    from uniz_pipeline.project.loading import Project

commands = click.Group()


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def _load(root: Path, seed: int | None = None) -> "Project":
    from uniz_pipeline.project.loading import load_project

    project = load_project(root, seed)
    project.warehouse.refresh()
    return project


def _show_progress() -> None:
    # Dagster's only way to backfill in one run, and nothing that a user could act on.
    warnings.filterwarnings("ignore", "Parameter `backfill_policy`")
    log = logging.getLogger("uniz")
    log.handlers, log.propagate = [_Notes()], False
    log.setLevel(logging.INFO)


def _build(project: "Project", name: str | None = None, experiments: bool = False) -> None:
    from uniz_pipeline.cli import runner

    _show_progress()
    done = runner.run(project, name, experiments=experiments)
    print(f"Materialized {done} asset{'s' * (done > 1)}." if done else "Everything is up to date.")


def shell_command(root: Path) -> str:
    """Return the shell command that runs this installation of UniZ on a project."""
    program = (
        "uniz" if shutil.which("uniz") else os.path.relpath(Path(sys.executable).with_name("uniz"))
    )
    return shlex.join([program, "-C", str(root)])


@commands.command()
@click.argument("folder", type=Path, default=Path("demo"), metavar="[DIR]")
@click.pass_obj
def demo(project_dir: Path, folder: Path) -> None:
    """Write a small generated project, run it and show the results."""
    from uniz_pipeline.project.demo import GRAPH, LIBRARY, LOG, NEXT, write_demo
    from uniz_pipeline.queries.open_project import open_project

    root = write_demo(project_dir / folder)
    print(f"The demo in {root} is generated data with planted topics: nothing in it is real.")
    _build(_load(root))
    results = open_project(root)
    print_topics(results.topics(GRAPH, 4))
    print_table(results.similar(GRAPH, "term:telescope", "venue", 3), "Venues nearest to a word")
    scores = f"SELECT task, metric, value FROM {GRAPH}.metrics WHERE metric IN ('AC', 'NMI')"
    print_table(results.sql(scores), "Planted topics found, in percent")
    print_table(results.recommend(LOG, "user1", "page", 3), "Pages for a user of the search log")
    found = results.search(LIBRARY, "variance reduction", k=3)
    shown = [{key: row[key] for key in ("algorithm_id", "caption", "score")} for row in found]
    print_table(shown, 'Algorithms for "variance reduction"')
    print("\nTry next:")
    for line in NEXT:
        print(f"  {shell_command(root)} {line}")


@commands.command()
@click.pass_obj
def check(project_dir: Path) -> None:
    """Validate uniz.yaml and its inputs, and print their first rows and the training order."""
    from uniz_pipeline.cli.inspection import inspect
    from uniz_pipeline.graphs.segments import noted_densities

    project = _load(project_dir)
    for name, section in project.settings.sections.items():
        inspect(project, name, note, lambda preview: print_table(preview.rows, preview.title))
        if not section.has_ordered_pass:
            segments = ", ".join(place.name for place in section.ordered_segments({}))
            together = {"step": 1, "segments": segments, "why": "they are fitted together"}
            print_table([together], f"Training order of {name}")
            continue
        graph, densities = (
            project.settings.graphs.get(name),
            noted_densities(project.warehouse, name),
        )
        ordered = graph.ordered_by_density(densities) if graph else section.ordered_segments({})
        order = [
            {
                "step": n,
                "segment": place.name,
                "priors": ", ".join(place.priors),
                "why": place.reason,
            }
            for n, place in enumerate(ordered, 1)
        ]
        print_table(order, f"Training order of {name}")


@commands.command()
@click.argument("name", required=False, metavar="[NAME]")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="Another seed.")
@click.option("--experiments", is_flag=True, help="Also the papers' tables and figures.")
@click.option(
    "--allow-shrink",
    is_flag=True,
    help="Accept that much data has gone, or that a day looks damaged.",
)
@click.pass_obj
def run(
    project_dir: Path, name: str | None, seed: int | None, experiments: bool, allow_shrink: bool
) -> None:
    """Materialize what is missing or stale."""
    project = replace(_load(project_dir, seed), allow_shrink=allow_shrink)
    _build(project, name, experiments)
    if experiments:
        for section in project.names(name):
            _print_experiments(project, section)


def _print_experiments(project: "Project", section: str) -> None:
    from uniz_pipeline.project.workspace import REPORTS

    stored = project.warehouse.snapshot().get(f"{section}/experiment_tables")
    if stored is None:
        return note(f"{section} has no experiments: they need `labels` for an entity type.")
    for table in stored.entry.tables:
        if table != "metrics":
            print_table(stored.table(table).to_dicts(), f"{section}.{table}")
    for plot in sorted((project.root / REPORTS / section).glob("*.png")):
        print(plot)
    return print("\n" + stored.info.get("note", ""))


@commands.command()
@click.argument("name", metavar="NAME")
@click.argument("users", nargs=-1, required=True, metavar="USER...")
@click.option("--force", is_flag=True, help="Also ids that match nobody so far.")
@click.pass_obj
def erase(project_dir: Path, name: str, users: tuple[str, ...], force: bool) -> None:
    """Erase users from a log's tables and models, and keep them out from now on."""
    from uniz_pipeline.cli.erase import erase_and_refit

    _show_progress()
    rows = erase_and_refit(project_dir, name, list(users), force)
    print(f"Erased {rows:,} rows. Your own log files and exports are unchanged.")


@commands.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8000)
@click.option("--host", default="127.0.0.1", help="Any but loopback needs a token.")
@click.option("--token", envvar="UNIZ_TOKEN", help="What every client must send.")
@click.option(
    "--workers", type=click.IntRange(1), help="Processes; by default one a core, up to 4."
)
@click.pass_obj
def serve(project_dir: Path, port: int, host: str, token: str | None, workers: int | None) -> None:
    """Start the web app and the JSON API."""
    from uniz_pipeline.web.server import serve

    serve(project_dir, host, port, token, note, workers)


@commands.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000)
@click.pass_obj
def dev(project_dir: Path, port: int) -> None:
    """Start the Dagster UI and daemon for this project."""
    from uniz_pipeline.cli.inspection import inspect, is_inspected
    from uniz_pipeline.resources.instance import open_instance

    project = _load(project_dir)
    for name in (name for name in project.names() if not is_inspected(project, name)):
        with suppress(UniZError):  # a bad file fails its own asset, where the UI shows why
            inspect(project, name, note)
    with open_instance(project.warehouse.state) as instance:
        home = Path(instance.root_directory)
    environment = os.environ | {
        "UNIZ_PROJECT": str(project.root),
        "DAGSTER_HOME": str(home),
    }
    os.chdir(home)  # so that no file of the user's is taken for a Python module
    program = str(Path(sys.executable).with_name("dg"))
    arguments = ["dev", "-m", "uniz_pipeline.definitions", "-h", "127.0.0.1", "-p", str(port)]
    os.execve(program, [program, *arguments], environment)
