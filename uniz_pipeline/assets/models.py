"""One model asset for each segment, which depends on that segment and on exactly its priors."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial

import numpy as np
import polars as pl

from uniz_pipeline.assets.segments import load_segment
from uniz_pipeline.assets.step import Check, Context, Result, Step
from uniz_pipeline.errors import InputError
from uniz_pipeline.evaluation.plots import Plot
from uniz_pipeline.project.graph import Section
from uniz_pipeline.store.warehouse import Stored
from uniz_pipeline.topics.describe import ranked
from uniz_pipeline.topics.incorporate import SegmentModel, fit_model, overlap
from uniz_pipeline.topics.order import MATRIX, Place
from uniz_pipeline.topics.presets import Wishes, choose
from uniz_pipeline.topics.segment import Counts, Segment, TopicCounts

LITTLE_OVERLAP = 0.05
NOT_COLLAPSED = {"topics_not_collapsed": "The counts are finite, and spread over the topics."}
OVERLAP = {"priors_overlap": "Each prior knows entities of this segment."}


def model_step(section: str, settings: Section, place: Place, wishes: Wishes) -> Step:
    priors = f"with {', '.join(place.priors)} as priors" if place.priors else "with no prior"
    return Step(
        section,
        f"model_{place.name}",
        f"Topic counts of the {place.name} segment, fitted {priors}.",
        partial(_model, settings, place, wishes),
        settings=[asdict(wishes), settings.seed, None if place.priors else settings.topics],
        inputs=[f"segment_{place.name}", *(f"model_{prior}" for prior in place.priors)],
        checks=NOT_COLLAPSED | (OVERLAP if place.priors else {}),
        kind="numba",
    )


def matrix_step(section: str, settings: Section) -> Step:
    topics = settings.topics if "topics" in settings.model_fields_set else None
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


def _model(settings: Section, place: Place, wishes: Wishes, context: Context) -> Result:
    segment = load_segment(context.inputs[f"segment_{place.name}"])
    upstream = {name: load_model(context.inputs[f"model_{name}"]).counts for name in place.priors}
    checks = [_overlap_check(segment, upstream)] if upstream else []
    if any(check.broken for check in checks):
        return Result(checks=checks)
    choice = choose(segment, upstream, wishes)
    sweeps = choice.recipe.iterations
    model = fit_model(
        segment,
        list(choice.priors.values()),
        choice.recipe,
        topics=settings.topics,
        seed=settings.seed,
        threads=context.threads,
        callback=lambda n, fit: context.progress(
            f"sweep {n} of {sweeps}, log-likelihood {fit:.4f}"
        ),
    )
    result = model_result(model)
    result.checks += checks
    result.metadata |= {"place_in_order": place.reason, "recipe": asdict(choice.recipe)}
    if choice.priors:
        rows = [(name, *p.weights, choice.reasons[name]) for name, p in choice.priors.items()]
        columns = ["prior", "on_readers", "on_writers", "why"]
        result.metadata["priors"] = pl.DataFrame(rows, columns, orient="row")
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
    return model_result(SegmentModel(counts, counts))


def model_result(model: SegmentModel) -> Result:
    types = list(model.counts)
    ids = [
        model.counts[t].ids.to_frame("entity_id").with_columns(entity_type=pl.lit(t)) for t in types
    ]
    result = Result(
        tables={"entities": pl.concat(ids)},
        arrays={
            "counts": np.concatenate([model.counts[t].values for t in types]),
            "totals": np.concatenate([model.totals[t].values for t in types]),
        },
        info={"sizes": {t: len(model.counts[t].ids) for t in types}},
        metadata={"top_entities": _top_entities(model.counts)},
        checks=[collapse_check(model.counts)],
    )
    if model.curve:
        result.metadata["log_likelihood"] = float(model.curve[-1][1])
        lines = {"": model.curve}
        result.metadata["likelihood_curve"] = Plot(
            "Likelihood", "sweep", "log-likelihood an edge", lines
        )
    return result


def load_model(stored: Stored) -> SegmentModel:
    ids = stored.table("entities")["entity_id"]

    def by_type(array: str) -> TopicCounts:
        values, start, found = stored.array(array), 0, {}
        for entity_type, size in stored.info["sizes"].items():
            found[entity_type] = Counts(ids[start : start + size], values[start : start + size])
            start += size
        return found

    return SegmentModel(by_type("counts"), by_type("totals"))


def _top_entities(counts: TopicCounts) -> pl.DataFrame:
    tops = []
    for entity_type, of_type in counts.items():
        top = ranked(of_type.values, top=8)
        top = top.with_columns(id=of_type.ids.gather(top["position"]), type=pl.lit(entity_type))
        tops.append(top.group_by("topic", "type").agg(top_ids=pl.col("id").str.join(", ")))
    return pl.concat(tops).sort("topic", "type")


def collapse_check(counts: TopicCounts) -> Check:
    mass = np.sum([c.values.sum(axis=0, dtype=np.float64) for c in counts.values()], axis=0)
    if not np.isfinite(mass).all():
        message = "The topic counts are not finite (NaN). Check for huge edge or prior weights."
        return Check("topics_not_collapsed", False, message, broken=True)
    if not mass.any():
        return Check("topics_not_collapsed", True, "There is nothing to count.")
    shares = mass / mass.sum()
    unused = int((shares < 0.01 / len(shares)).sum())
    collapsed = len(shares) > 1 and (shares.max() > 0.95 or unused >= len(shares) / 2)
    message = (
        f"The largest topic holds {shares.max():.0%}, and {unused} of {len(shares)} are unused."
    )
    if collapsed:
        message = f"The topics have collapsed. {message} Try fewer `topics`."
    return Check("topics_not_collapsed", not collapsed, message)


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
