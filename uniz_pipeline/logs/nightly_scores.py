"""How the lists that were served did against the events that came after them, beside popularity."""

from datetime import date
from math import sqrt

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.findings import Finding
from uniz_pipeline.logs.days import today
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.versions import Content, Stored

TABLE, CHECK = "nightly_scores", "lists_hold_up"
SCORES = pl.Schema(
    {"day": pl.Date(), "entity_type": pl.String(), "version": pl.String()}
    | {"k": pl.Int32(), "users": pl.Int64()}
    | dict.fromkeys(
        ["recall", "ndcg", "ndcg_std", "popularity_recall", "popularity_ndcg"], pl.Float64()
    )
)
USUAL_DAYS = 28  # with scores, before the newest, which say what is usual
MIN_USERS = 20  # in the newest scores and in the usual ones, for a comparison
SHARP = 0.5  # of what is expected; scores under it have fallen sharply
ERRORS = 3  # standard errors, which the fall must also exceed


def scored_history(work: Workspace[LogSettings], last: Stored | None, window: Stored) -> Content:
    """Return the `last` scores, with those of the lists that are served now.

    Lists that were scored before are scored again, in place of their old rows for the same days.
    """
    history = last.table(TABLE) if last and last.is_sound() else SCORES.to_frame()
    served = work.warehouse.section(work.section).get(SPACE)
    # An older UniZ did not note how far its lists had seen the log.
    if served and served.is_sound() and "newest_day" in served.info:
        new = score(served, [window.path("events")], today(work.settings))
        # After a rollback, it has not seen the days on which later versions were served.
        theirs = history.filter(
            pl.col("version") != _published_as(served), pl.col("day") > _newest_day(served)
        )
        new = new.join(theirs, on="day", how="anti", maintain_order="left")
        old = history.join(new, on=["day", "entity_type", "version"], how="anti")
        history = pl.concat([old, new]).sort("day", maintain_order=True)
    return Content({TABLE: history}, views={TABLE: TABLE}, origin=fingerprint(history.write_csv()))


def score(served: Stored, events: sql.Rows, undated: date) -> pl.DataFrame:
    """Score a version's lists, and its most popular items, on the events that it had not seen.

    Both come from that version's own tables, so neither knows of those events.
    """
    items = [item for item in ("query", "page") if f"user_{item}" in served.info["segments"]]
    if not items:
        return SCORES.to_frame()
    tables: dict[str, sql.Rows] = {
        name: [served.path(name)] for name in ("recommendations", "history", "entity_topics")
    }
    tables |= {"events": events, "edges": [served.path(f"edges_user_{item}") for item in items]}
    k, version = served.info["list_length"], _published_as(served)
    rows = sql.run("log_nightly_scores", tables, since=_newest_day(served), undated=undated, k=k)
    return rows.with_columns(version=pl.lit(version), k=k).select(SCORES.names()).cast(SCORES)


def _newest_day(served: Stored) -> date:
    return date.fromisoformat(served.info["newest_day"] or str(date.min))


def _published_as(served: Stored) -> str:
    return str(served.info.get("first_version", served.entry.version))


def by_day(history: pl.DataFrame) -> pl.DataFrame:
    """Return one row for each day and type, though several versions may have been served."""
    days = history.group_by("entity_type", "day").agg(_pooled())
    return days.sort("entity_type", "day")


def lines(history: pl.DataFrame) -> dict[str, list[tuple[date, float]]]:
    """Return the daily nDCG of the lists and of popularity, for a plot."""
    return {
        f"{item}: {model}": days.select("day", column).rows()
        for (item,), days in by_day(history).group_by("entity_type", maintain_order=True)
        for model, column in (("UniZ", "ndcg"), ("popularity", "popularity_ndcg"))
    }


def check_no_sharp_fall(history: pl.DataFrame) -> Finding:
    """Compare the lists that were scored last with those before. It never blocks a run."""
    if history.is_empty():
        return Finding(CHECK, True, "No list has met a later event yet.")
    version = history["version"][-1]
    is_newest, verdicts = pl.col("version") == version, []
    for (item,), rows in history.group_by("entity_type", maintain_order=True):
        earlier = rows.filter(~is_newest)
        earlier = earlier.filter(pl.col("day").rank("dense", descending=True) <= USUAL_DAYS)
        verdicts.append(_verdict(item, rows.filter(is_newest), earlier))
    passed = all(passes for passes, _ in verdicts)
    message = " ".join([f"Version {version}:", *(said for _, said in verdicts)])
    if not passed:
        message += " Check the files and settings that it was built from. `uniz rollback` serves "
        message += "the version before the newest, and twice the one before that."
    return Finding(CHECK, passed, message)


def _verdict(item: str, newest: pl.DataFrame, earlier: pl.DataFrame) -> tuple[bool, str]:
    now, usual = (rows.select(_pooled()).row(0, named=True) for rows in (newest, earlier))
    if min(now["users"], usual["users"]) < MIN_USERS:
        return True, f"too few users to judge its {item} lists by."
    # A day on which popularity does badly too, as when a sale starts, is hard for any list.
    popular, usually = now["popularity_ndcg"], usual["popularity_ndcg"]
    share = popular / usually if popular < usually else 1
    expected = share * usual["ndcg"]
    # Hits are rare, so their variance falls with their number.
    error = usual["ndcg_std"] * sqrt(share * (1 / now["users"] + 1 / usual["users"]))
    fell = now["ndcg"] < min(SHARP * expected, expected - ERRORS * error)
    return not fell, (
        f"its {item} lists {'fell sharply, to' if fell else 'have'} an nDCG of {now['ndcg']:.3f} "
        f"for {now['users']:,} users, where {usual['ndcg']:.3f} is usual; popularity has "
        f"{now['popularity_ndcg']:.3f}, and usually {usual['popularity_ndcg']:.3f}."
    )


def _pooled() -> list[pl.Expr]:
    """Return the expressions that make one row of several, as if their users were scored as one."""
    users, ndcg = pl.col("users"), pl.col("ndcg")

    def mean(value: pl.Expr) -> pl.Expr:
        return (value * users).sum() / users.sum()

    variance = mean(pl.col("ndcg_std") ** 2 + ndcg**2) - mean(ndcg) ** 2
    means = ("recall", "ndcg", "popularity_recall", "popularity_ndcg")
    spread = variance.clip(0).sqrt().alias("ndcg_std")
    return [users.sum(), *(mean(pl.col(each)) for each in means), spread]
