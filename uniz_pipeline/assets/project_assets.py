"""The assets, jobs, schedules and sensors of each section of a project, as Definitions."""

from typing import Any

import dagster as dg

from uniz_pipeline.assets.automation import automation, freshness_policy
from uniz_pipeline.assets.graph_assets import graph_assets
from uniz_pipeline.assets.log_assets import log_assets
from uniz_pipeline.assets.section import EXPERIMENTS, SectionAssets
from uniz_pipeline.project.loading import Project
from uniz_pipeline.resources.run_options import RunOptions
from uniz_pipeline.resources.warehouse_io import WarehouseIOManager

# Definitions merge only if the resources that they share are the same objects.
RESOURCES = {"uniz": WarehouseIOManager(), "uniz_run": RunOptions.configure_at_launch()}


def section_assets(project: Project, name: str, prefix: str | None = None) -> SectionAssets[Any]:
    settings = project.settings
    section: SectionAssets[Any] = SectionAssets(project, name, settings.sections[name], prefix)
    if cron := section.settings.schedule:
        section.freshness = freshness_policy(cron)
    if name in settings.graphs:
        graph_assets(section)
    elif name in settings.logs:
        log_assets(section)
    else:
        # Its readers are slow to import, and every run of a graph or a log would wait for them.
        from uniz_pipeline.assets.library_assets import library_assets

        library_assets(section)
    return section


def section_definitions(section: SectionAssets[Any]) -> dg.Definitions:
    sources = [
        files.spec(section.key(name), section.label) for name, files in section.sources.items()
    ]
    experiments = [section.stored_specs[EXPERIMENTS]] if section.experiments else []
    assets = dg.Definitions(assets=[*sources, *section.assets, *experiments], resources=RESOURCES)
    return dg.Definitions.merge(assets, automation(section))
