"""The `uniz` command. Each command imports what it needs when it runs, so that all start fast."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from uniz_pipeline.cli import ask, build, cluster
from uniz_pipeline.cli.output import printable
from uniz_pipeline.errors import UniZError

app = typer.Typer(
    help="Put every entity of a graph into one topic space.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(build.commands)
app.add_typer(cluster.commands)
app.add_typer(ask.commands)


@app.callback()
def options(
    context: typer.Context,
    project: Annotated[
        Path, typer.Option("-C", metavar="PROJECT_DIR", help="The folder that holds uniz.yaml.")
    ] = Path(),
) -> None:
    context.obj = project


def main() -> None:
    try:
        app(prog_name="uniz")
    except (UniZError, OSError) as error:
        lines = map(printable, str(error).splitlines())
        print("Error: " + "\n".join(lines), file=sys.stderr)
        sys.exit(1)
