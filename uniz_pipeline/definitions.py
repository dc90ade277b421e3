"""The ways into Dagster: `build_defs`, a Component, and the code location of `uniz dev`."""

import os
import re
from pathlib import Path

import dagster as dg

from uniz_pipeline.assets.project_assets import section_assets, section_definitions
from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.demo import write_demo
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.project.yaml_file import FILE


def build_defs(
    project_dir: Path | str, *, seed: int | None = None, prefix: str | None = None
) -> dg.Definitions:
    """Return a project's assets, jobs, schedules and sensors, ready for `Definitions.merge`.

    This opens no input file and writes nothing. A `prefix` goes before every asset key and name,
    for projects whose sections are called alike.
    """
    if prefix and not re.fullmatch(r"\w+", prefix, re.ASCII):
        raise UniZError("A `prefix` holds only letters, digits and underscores.")
    project = load_project(project_dir, seed)
    sections = (section_assets(project, name, prefix) for name in project.names())
    return dg.Definitions.merge(*map(section_definitions, sections))


class UniZComponent(dg.Component, dg.Model, dg.Resolvable):
    """A UniZ project. `project` is the folder of its uniz.yaml, relative to this defs.yaml."""

    project: str
    seed: int | None = None
    prefix: str | None = None

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_defs(context.path / self.project, seed=self.seed, prefix=self.prefix)


@dg.definitions
def defs() -> dg.Definitions:
    """The project in $UNIZ_PROJECT or the working directory; with neither, the demo in ./demo."""
    root = Path(os.environ.get("UNIZ_PROJECT", "."))
    if "UNIZ_PROJECT" not in os.environ and not (root / FILE).exists():
        root = write_demo(root / "demo")
    # A step costs a tenth of a second in process and seconds in a new one; kernels use threads.
    return dg.Definitions.merge(build_defs(root), dg.Definitions(executor=dg.in_process_executor))
