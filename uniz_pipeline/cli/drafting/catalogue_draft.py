"""Draft a log's catalogue, from a table that lists its pages or from a shop's own order lines."""

from collections import Counter
from typing import Any

import polars as pl

from uniz_pipeline.cli.drafting import vocabulary
from uniz_pipeline.cli.drafting.columns import MOST, Column, Kind, best_called
from uniz_pipeline.cli.drafting.draft import Draft, Guess, listed
from uniz_pipeline.cli.drafting.log_roles import Roles
from uniz_pipeline.cli.drafting.table import Table
from uniz_pipeline.logs.catalogue import LITTLE_OVERLAP

_TAKEN_TYPES = ("user", "query", "page", "term", "session")
_Found = tuple[Guess, Table, set[Column]]


def draft_catalogue(
    logs: dict[Table, Roles], others: list[Table], draft: Draft, *, has_ubi: bool
) -> _Found | None:
    """Return the settings, their table and the columns used."""
    pages = {table: roles["page"][0] for table, roles in logs.items() if "page" in roles}
    offers = []
    for table in others:
        key = _listing_column(table, list(pages.values()), has_ubi)
        if key and not any(column.is_called("user") for column in table.columns):
            attributes = table.attributes({key, table.name, *table.texts})
            offers.append(_catalogue(table, key, table.name, table.texts, attributes))
    if offers := [offer for offer in offers if len(offer[2]) > 1]:
        best = max(offers, key=lambda offer: (offer[1].name is not None, len(offer[2])))
        best[1].leave_out_others(best[2], draft)
        return best
    for table, page in pages.items():
        # What a catalogue lists is public. A shop's products are, but a visited address may not be.
        if page.is_called("product") and page.kind is not Kind.URL:
            taken = [column for columns in logs[table].values() for column in columns]
            own = [c for c in table.columns if c not in taken and _describes(c, page)]
            # Where each buys their own thing, a customer's name goes with the product too.
            own = [c for c in own if not any(_describes(c, u) for u in logs[table].get("user", []))]
            name = best_called(own, "name") or next(
                (c for c in own if c.noun == "description"), None
            )
            attributes = [c for c in own if c.is_called("attribute") and not c.is_called("query")]
            if name or attributes:
                return _catalogue(table, page, name, [], attributes)
    return None


def _listing_column(table: Table, pages: list[Column], has_ubi: bool) -> Column | None:
    """Return the table's column of the log's pages, if it has one."""
    if not pages:
        names = [table.title, *(column.name for column in table.columns[:1])]
        lists_products = any(vocabulary.rank(name, "product") == 0 for name in names)
        return table.key if has_ubi and lists_products else None
    for column in sorted(table.columns, key=lambda column: column is not table.key):
        if not column.can_identify or (column.variety < MOST and column is not table.key):
            continue
        for page in pages:
            # Any two columns of small numbers overlap, so their names must not disagree.
            is_other = column.kind is Kind.INTEGER and not (
                column is table.key and (column.noun in ("", page.noun) or column.is_called("page"))
            )
            if not is_other and page.found_in(column) >= LITTLE_OVERLAP:
                return column
    return None


def _describes(column: Column, thing: Column) -> bool:
    """Return whether a page or a user nearly always has the same value in this column."""
    has_lists = pl.List in (column.cells.dtype, thing.cells.dtype)
    if column.kind not in (Kind.VALUE, Kind.TEXT) or has_lists:
        return False
    pairs = pl.DataFrame({"thing": thing.cells, "value": column.cells}).drop_nulls()
    values = pairs.filter(pl.col("thing").is_duplicated()).group_by("thing").n_unique()["value"]
    return len(values) > 0 and float((values == 1).sum()) >= 0.8 * len(values)


def _catalogue(
    table: Table, key: Column, name: Column | None, texts: list[Column], attributes: list[Column]
) -> _Found:
    attributes = [column for column in attributes if not column.is_printed_list]
    # A catalogue has one `split`, which must suit each of its attributes.
    splits = Counter(column.split for column in attributes if column.split)
    split = max(splits, key=splits.__getitem__, default=None)
    attributes = [
        column
        for column in attributes
        if column.split in (None, split) and column.name.lower() not in _TAKEN_TYPES
    ]
    texts = list(dict.fromkeys([name, *texts] if name and texts else texts))
    settings: dict[str, Any] = {
        "file": table.patterns,
        "id": key.reference,
        "name": name and name.reference,
        "text": [column.reference for column in texts if texts != [name]],
        "attributes": [column.reference for column in attributes],
        "split": split,
    }
    used = list(dict.fromkeys(filter(None, [name, *texts, *attributes])))
    why = (
        f"{table.label} describes each {key} by {listed(list(map(str, used)))}. "
        "What a catalogue lists is public, however few users have it."
    )
    return Guess({k: v for k, v in settings.items() if v}, why), table, {key, *used}
