"""`uniz init`, which starts a project."""

from pathlib import Path

import click

from uniz_pipeline.cli.build import shell_command


@click.command()
@click.argument("folder", type=Path, metavar="DIR")
@click.option("--example", metavar="NAME", help="dblp or lastfm.")
@click.option(
    "--from", "source", type=Path, metavar="FOLDER", help="Take the example's data from here."
)
@click.pass_obj
def init(project_dir: Path, folder: Path, example: str | None, source: Path | None) -> None:
    """Start a project, empty or from an example."""
    from uniz_pipeline.project.examples import start_project

    root = project_dir / folder
    start_project(root, example, source, print)
    first = "Next" if example else f"Describe your files in {root / 'uniz.yaml'}, then"
    print(f"{first}: {shell_command(root)} run")
