"""One model asset for each segment, which depends on that segment and on exactly its priors."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import polars as pl

from uniz_pipeline.assets.counts import NOT_COLLAPSED, OWN, counts_result, load_counts
from uniz_pipeline.assets.segments import load_segment
from uniz_pipeline.assets.step import Check, Context, Result, Step
from uniz_pipeline.errors import InputError
from uniz_pipeline.graphs.evaluation.plots import Plot
from uniz_pipeline.project.graph_settings import Section
from uniz_pipeline.store.warehouse import Stored
from uniz_pipeline.topics.incorporate import SegmentModel, overlap
from uniz_pipeline.topics.order import MATRIX, Place
from uniz_pipeline.topics.presets import Wishes, choose
from uniz_pipeline.topics.segment import Counts, Segment, TopicCounts

LITTLE_OVERLAP = 0.05
PARENT = "parent"
TOPIC_COUNT = "topic_count"
OVERLAP = {"priors_overlap": "Each prior knows entities of this segment."}


def model_step(
    section: str, settings: Section, place: Place, wishes: Wishes, of_log: bool = False
) -> Step:
    priors = f"with {', '.join(place.priors)} as priors" if place.priors else "with no prior"
    upstream = [f"model_{prior}" for prior in place.priors]
    topics = None if upstream else settings.fixed_topics
    chooser = [PARENT] if of_log else [TOPIC_COUNT] * (not upstream and topics is None)
    return Step(
        section,
        f"model_{place.name}",
        f"Topic counts of the {place.name} segment, fitted {priors}.",
        partial(_log_model if of_log else _model, topics, settings.seed, place, wishes),
        settings=[asdict(wishes), settings.seed, topics],
        inputs=[f"segment_{place.name}", *upstream, *chooser],
        checks=NOT_COLLAPSED | (OVERLAP if place.priors else {}),
        kind="numba",
        sharded=True,
    )


def matrix_step(section: str, settings: Section) -> Step:
    topics = settings.fixed_topics
    return Step(
        section,
        f"model_{MATRIX}",
        "The outside matrix as a first model, whose columns are the topics.",
        partial(_matrix, topics),
        settings=topics,
        inputs=["outside_matrix"],
        checks=NOT_COLLAPSED,
        kind="numpy",
    )


def _model(topics: int | None, seed: int, place: Place, wishes: Wishes, context: Context) -> Result:
    segment = load_segment(context.inputs[f"segment_{place.name}"])
    upstream = {name: load_model(context.inputs[f"model_{name}"]).counts for name in place.priors}
    checks = [_overlap_check(segment, upstream)] if upstream else []
    if context.inputs[f"segment_{place.name}"].info["optional"]:  # then it is only weak data
        checks = [replace(check, broken=False) for check in checks]
    if any(check.broken for check in checks):
        return Result(checks=checks)
    chosen = context.inputs.get(TOPIC_COUNT) or context.inputs.get(PARENT)
    choice = choose(segment, upstream, wishes, chosen.info["topics"] if chosen else topics or 0)
    sweeps = choice.recipe.iterations
    model = choice.fit(
        seed,
        context.threads,
        lambda n, fit: context.progress(f"sweep {n} of {sweeps}, log-likelihood {fit:.4f}"),
        context.sampler(segment.edges.height),
    )
    result = model_result(model)
    result.checks += checks
    result.metadata |= {"place_in_order": place.reason, "recipe": asdict(choice.recipe)}
    if choice.priors:
        rows = [(name, *p.weights, choice.reasons[name]) for name, p in choice.priors.items()]
        columns = ["prior", "on_readers", "on_writers", "why"]
        result.metadata["priors"] = pl.DataFrame(rows, columns, orient="row")
    return result


def _log_model(
    topics: int | None, seed: int, place: Place, wishes: Wishes, context: Context
) -> Result:
    if context.inputs[PARENT].info["mode"] == "update":
        why = "Not fitted: an update starts from the parent, and needs no ordered pass."
        checks = [
            Check(name, True, why) for name in NOT_COLLAPSED | (OVERLAP if place.priors else {})
        ]
        return Result(
            {"entities": pl.DataFrame(schema={"entity_id": pl.String})},
            metadata={"note": why},
            checks=checks,
        )
    result = _model(topics, seed, place, wishes, context)
    del result.metadata["top_entities"]  # they are private until the floor has been applied
    return result


def _matrix(topics: int | None, context: Context) -> Result:
    rows = context.inputs["outside_matrix"].table("rows")
    widths = rows["value"].list.len().unique().sort().to_list() if rows.height else []
    if len(widths) != 1 or topics not in (None, *widths):
        raise InputError(
            f"The outside matrix has {' and '.join(map(str, widths)) or 'no'} topics. All its "
            "files need the same number, and `topics`, if it is given, must be that number."
        )
    counts = {}
    for (entity_type,), part in (
        rows.sort("entity_id").partition_by("entity_type", as_dict=True).items()
    ):
        values = part["value"].list.to_array(widths[0]).to_numpy().astype(np.float32)
        counts[str(entity_type)] = Counts(part["entity_id"], values)
    return model_result(SegmentModel(counts))


def model_result(model: SegmentModel) -> Result:
    result = counts_result(model.counts)
    result.info["weights"] = model.weights
    if model.curve:
        plot = Plot("Likelihood", "sweep", "log-likelihood an edge", {"": model.curve})
        result.metadata |= {"log_likelihood": float(model.curve[-1][1]), "likelihood_curve": plot}
    return result


def load_model(stored: Stored) -> SegmentModel:
    return SegmentModel(load_counts(stored)[OWN], stored.info["weights"])


def _overlap_check(segment: Segment, upstream: Mapping[str, TopicCounts]) -> Check:
    # An empty optional segment has been reported already, and can overlap with nothing.
    shares = {
        name: overlap(segment, counts)
        for name, counts in upstream.items()
        if segment.edges.height and any(len(c.ids) for c in counts.values())
    }
    listed = ", ".join(f"{name} {share:.0%}" for name, share in shares.items()) or "none to compare"
    message = f"Overlap of {segment.name}'s edges with its priors: {listed}."
    passed = all(share >= LITTLE_OVERLAP for share in shares.values())
    broken = bool(shares) and not any(shares.values())
    if broken:
        message += " They share no id, so they cannot share topics."
    if not passed:
        message += " Check `columns`, `from` and `to`, and that the files spell ids alike."
    return Check("priors_overlap", passed, message, broken)
