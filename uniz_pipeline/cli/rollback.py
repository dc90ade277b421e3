"""`uniz rollback`: serve the version before."""

from pathlib import Path

import click

from uniz_pipeline.cli.output import note
from uniz_pipeline.english import counted


@click.command()
@click.argument("name", metavar="NAME")
@click.option("--discard", is_flag=True, help="Delete the earlier versions, and serve as before.")
@click.pass_obj
def rollback(project_dir: Path, name: str, discard: bool) -> None:
    """Serve the version before, until you start a run yourself."""
    from uniz_pipeline.project.loading import load_project
    from uniz_pipeline.queries.rolling_back import roll_back

    project = load_project(project_dir)
    project.names(name)
    warehouse = project.warehouse
    if discard:
        earlier = warehouse.releases(name).earlier
        warehouse.discard_earlier(name)
        warehouse.collect()
        print(f"Discarded {counted(len(earlier), 'earlier version')} of {name}.")
        return
    served = roll_back(project, name)
    print(f"{name} now serves version {served.entry.version}, built at {served.entry.built}.")
    if "first_version" in served.info:
        note("It is without what has since been erased, blocked or expired.")
    note(f"Schedules and sensors skip it until you run `uniz run {name}`, or launch it in the UI.")
