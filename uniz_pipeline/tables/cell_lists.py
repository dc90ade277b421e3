"""Cut cells that list several entities, such as Action|Comedy, and notice those left uncut."""

from collections.abc import Mapping

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables.notes import note
from uniz_pipeline.tables.rejects import add_faults

WHOLE = "none"  # as `split`, it keeps cells whole though they look like lists
ENDS = ("reader", "writer")

_SAMPLE_ROWS = 5000
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_ITEM = rf"""(?:{_QUOTED}|[^,'"\[\]{{}}:]+)"""
# A list as Python, JSON or PostgreSQL writes it.
_LITERAL = rf"^[\[{{](?:\s*{_ITEM}\s*,)*(?:\s*{_ITEM}\s*)?[\]}}]$"
_PART = pl.element().str.strip_chars()


def listing_ends(rows: pl.DataFrame, split: str) -> list[str]:
    """Return the ends whose cells are lists. The other may hold `split` too, as a title does."""
    parts = {end: _parts(rows[end], split) for end in ENDS}
    if all(map(_are_lists, parts.values())):
        return list(ENDS)

    def merit(end: str) -> tuple[bool, int, bool, float]:
        several = parts[end].filter(pl.col("size") > 1)
        recurring = several.group_by("cell").agg(pl.mean("recurs")).filter(pl.col("recurs") > 0.5)
        # A column in which nothing ever comes again holds the keys of the rows.
        repeats = parts[end]["recurs"].any() or rows[end].drop_nulls().is_duplicated().any()
        share = several["cell"].n_unique() / max(parts[end]["cell"].n_unique(), 1)
        return _are_literals(rows[end]), recurring.height, repeats or share >= 0.5, share

    return [max(reversed(ENDS), key=merit)]


def cut(rows: pl.DataFrame, end: str, split: str) -> pl.DataFrame:
    """Give each part of this end's cells a row. An empty part or cell gives none."""
    rows = rows.with_columns(_lists(rows[end].fill_null(""), split)).with_row_index("row")
    lists = [end]
    # Weights that are listed beside the parts pair up with them. A comma may be a decimal mark.
    if (
        "weight" in rows
        and split not in ",. "
        and rows["weight"].str.contains(split, literal=True).any()
    ):
        weights, size = pl.col("weight").str.split(split).list.eval(_PART), pl.col(end).list.len()
        is_paired = weights.list.len() == size
        rows = add_faults(
            rows, {"its lists differ in length": ~is_paired & (weights.list.len() > 1)}
        )
        rows = rows.with_columns(
            weight=pl.when(is_paired).then(weights).otherwise(pl.col("weight").repeat_by(size))
        )
        lists.append("weight")
    rows = rows.explode(lists, empty_as_null=True)
    is_new = pl.struct("row", *lists).is_first_distinct()
    is_used = (pl.col(end) != "").fill_null(False) | pl.col("fault").is_not_null()
    return rows.filter(is_new & is_used).drop("row")


def check_no_lists(rows: pl.DataFrame, columns: Mapping[str, str | int]) -> None:
    """Refuse a column whose cells plainly are lists, and mention one whose cells may be."""
    for end in ENDS:
        cells, name = rows[end].head(_SAMPLE_ROWS), f"column {columns[end]!r}"
        marks = "|;, " if cells.str.contains(r"^[0-9 ]*$").all() else "|;,"
        for split in (mark for mark in marks if cells.str.contains(mark, literal=True).any()):
            parts = _parts(cells, split)
            sizes = parts.unique("cell")["size"]
            # Two parts are also how a name or a place is written: Moss, Ann.
            is_plain = _are_lists(parts) and (
                split in "|;" or ((sizes > 2).any() and sizes.n_unique() > 1)
            )
            if is_plain or (split == "," and _are_literals(cells)):
                example = parts.filter(pl.col("size") == sizes.max())["cell"][0][:60]
                raise InputError(
                    f'{name} holds lists, such as {example!r}. Add `split: "{split}"` to make an '
                    f"entity of each part, or `split: {WHOLE}` to keep the cells whole."
                )
            if split in "|;" and sizes.n_unique() > 1 and (sizes > 1).sum() >= 0.3 * len(sizes):
                note(f'if the cells of {name} are lists, add `split: "{split}"`.')


def _are_literals(cells: pl.Series) -> bool:
    cells = cells.head(_SAMPLE_ROWS)
    cells = cells.filter(cells != "")
    return len(cells) > 0 and cells.str.contains(_LITERAL).sum() >= 0.9 * len(cells)


def _lists(cells: pl.Series, split: str) -> pl.Series:
    parts = cells.str.split(split).list.eval(_PART)
    if split.strip() != "," or not _are_literals(cells):
        return parts
    inside = _PART.str.slice(1).str.head(-1).str.replace_all(r"""\\(['"\\])""", "${1}")
    item = pl.when(_PART.str.contains(f"^{_QUOTED}$")).then(inside).otherwise(_PART)
    items = cells.str.extract_all(rf"\s*{_ITEM}").list.eval(item)
    return items.zip_with(cells.str.contains(_LITERAL), parts)


def _parts(cells: pl.Series, split: str) -> pl.DataFrame:
    """Return each `part` of some distinct cells, its `place`, and whether it `recurs` in others."""
    cells = (
        cells.head(20 * _SAMPLE_ROWS).drop_nulls().unique(maintain_order=True).head(_SAMPLE_ROWS)
    )
    parts = pl.DataFrame({"cell": cells, "part": _lists(cells.str.head(2000), split)})
    return (
        parts.explode("part")
        .filter(pl.col("part") != "")
        .with_columns(
            place=pl.int_range(pl.len()).over("cell"),
            size=pl.len().over("cell"),
            recurs=pl.col("cell").n_unique().over("part") > 1,
        )
    )


def _are_lists(parts: pl.DataFrame) -> bool:
    """Return whether parts come in any place, unlike those of "red|XL" or "Austin, Texas, USA"."""
    from_end = (pl.col("size") - pl.col("place")).n_unique()
    listed = parts.group_by("part").agg(pl.n_unique("place"), pl.max("size"), from_end=from_end)
    listed = listed.filter(pl.col("size") > 1)
    moving, enough = (listed["place"] > 1).sum(), 0.2 * listed.height
    if (listed["from_end"] > 1).sum() <= enough / 2:  # an address, or a page's title and its site
        return False
    several = parts.filter(pl.col("size") > 1)["cell"].n_unique()
    return moving >= max(2, enough) and several >= 0.1 * parts["cell"].n_unique()
