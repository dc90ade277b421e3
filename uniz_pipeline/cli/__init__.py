"""The `uniz` command. Each command imports what it needs when it runs, so that all start fast."""

import atexit
import gc
import os
import sys
from pathlib import Path

import click

from uniz_pipeline.cli import ask, build
from uniz_pipeline.cli.cluster import cluster
from uniz_pipeline.cli.init import init
from uniz_pipeline.cli.output import note, printable
from uniz_pipeline.cli.rollback import rollback
from uniz_pipeline.errors import UniZError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            note("Stopped.")
            sys.exit(130)


@click.group(
    cls=_Commands,
    commands={
        **build.commands.commands,
        "init": init,
        "cluster": cluster,
        "rollback": rollback,
        **ask.commands.commands,
    },
    context_settings={"show_default": True, "max_content_width": 100},
)
@click.option(
    "-C",
    "project_dir",
    type=Path,
    default=".",
    metavar="PROJECT_DIR",
    help="The folder that holds uniz.yaml.",
)
@click.pass_context
def app(context: click.Context, project_dir: Path) -> None:
    """Put every entity of a graph into one topic space."""
    context.obj = project_dir


def main() -> None:
    # The imports make a million objects that all stay. Searching them for garbage, as they are made
    # and again at the exit, would take two seconds of every run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Or each idle thread of OpenBLAS spins for 2**28 cycles, at its import and after every product.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    try:
        app(prog_name="uniz")
    except (UniZError, OSError) as error:
        lines = map(printable, str(error).splitlines())
        print("Error: " + "\n".join(lines), file=sys.stderr)
        sys.exit(1)
