"""All the steps of one log."""

from dataclasses import replace

from uniz_pipeline.assets.logs.evaluation import evaluation_step
from uniz_pipeline.assets.logs.experiments import experiment_steps
from uniz_pipeline.assets.logs.forgetting import expire
from uniz_pipeline.assets.logs.ingest import ingest_step
from uniz_pipeline.assets.logs.ledger import ledgers
from uniz_pipeline.assets.logs.model import log_model_step
from uniz_pipeline.assets.logs.parent import parent_step
from uniz_pipeline.assets.logs.publish import publish_step, vectors_step
from uniz_pipeline.assets.logs.recommendations import recommendations_step
from uniz_pipeline.assets.logs.window import row_steps
from uniz_pipeline.assets.models import model_step
from uniz_pipeline.assets.raw import values_steps
from uniz_pipeline.assets.step import Step
from uniz_pipeline.logs.log_segments import places, wishes
from uniz_pipeline.logs.readers import normalise_pages
from uniz_pipeline.project.log_settings import LogSettings


def log_steps(section: str, settings: LogSettings) -> list[Step]:
    pages = {"page": settings.page_names} if settings.page_names else {}
    naming = values_steps(section, settings, names=pages, normalise=normalise_pages)
    names = [step.name for step in naming]
    models = [
        model_step(section, settings, place, wishes(settings.preset, settings.fixed()), of_log=True)
        for place in places(settings.segments, settings.preset)
    ]
    steps = [
        ingest_step(section, settings),
        *row_steps(section, settings),
        *naming,
        parent_step(section, settings),
        *models,
        log_model_step(section, settings, [step.name for step in models], names),
        vectors_step(section, [*(f"segment_{name}" for name in settings.segments), *names]),
        recommendations_step(section, settings),
        publish_step(section),
        evaluation_step(section, settings),
        *experiment_steps(section, settings),
    ]
    if not settings.retention_days:
        return steps
    oldest = ledgers(section, settings)[0].oldest_kept
    return [
        replace(step, after_failure=lambda warehouse: expire(warehouse, section, oldest()))
        for step in steps
    ]
