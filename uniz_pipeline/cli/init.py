"""`uniz init`, which starts a project."""

from pathlib import Path

import click

from uniz_pipeline.cli.build import shell_command
from uniz_pipeline.cli.output import printable


@click.command()
@click.argument("folder", type=Path, metavar="DIR")
@click.option("--example", metavar="NAME", help="dblp, lastfm or retail.")
@click.option(
    "--from",
    "source",
    type=Path,
    metavar="PATH",
    help="Draft uniz.yaml from this file or folder. With --example, take its data from here.",
)
@click.pass_obj
def init(project_dir: Path, folder: Path, example: str | None, source: Path | None) -> None:
    """Start a project: empty, drafted from your files, or from an example."""
    root = project_dir / folder
    if source and not example:
        from uniz_pipeline.cli.drafting import draft_project

        draft_project(root, source, lambda line: print(printable(line)))
    else:
        from uniz_pipeline.project.examples import start_project

        start_project(root, example, source, print)
    first = "Next" if example or source else f"Describe your files in {root / 'uniz.yaml'}, then"
    print(f"{first}: {shell_command(root)} run")
