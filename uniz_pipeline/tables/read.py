"""Read tables of any supported format as edges, as names or labels, or as a topic matrix.

A file that cannot be read raises `InputError`. A row that cannot be used becomes a reject.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables import cell_lists, edge_layouts, grids, matrices
from uniz_pipeline.tables.files import display_name
from uniz_pipeline.tables.formats import ParsedTable, ReadOptions, parse
from uniz_pipeline.tables.ids import IdColumn, composed
from uniz_pipeline.tables.notes import note, reading
from uniz_pipeline.tables.numbers import parse_numbers
from uniz_pipeline.tables.rejects import add_faults, merge_rejects, split_rejects
from uniz_pipeline.tables.streams import naming

__all__ = [
    "ReadOptions",
    "Table",
    "read_edges",
    "read_lists",
    "read_matrix",
    "read_table",
    "read_values",
]

_DEFAULTS = ReadOptions()
_NETWORKX_WEIGHT = r"^\{.*'weight': (?:np\.\w+\()?([^,)}]+).*\}$"


@dataclass(frozen=True)
class Table:
    """The usable `rows`, with `file` and `line`, and the `rejects`, which also have `reason`."""

    rows: pl.DataFrame
    rejects: pl.DataFrame


def read_table(
    files: Sequence[Path],
    columns: Mapping[str, str | int],
    *,
    root: Path,
    optional: Collection[str] = (),
    options: ReadOptions = _DEFAULTS,
) -> Table:
    """Read each role as text from the column with that header name, or that number from 1.

    A row that lacks a role is a reject, unless the role is `optional`: then it is null.
    """

    def read(path: Path) -> pl.DataFrame:
        rows = _select(_parse(path, columns, options), columns)
        return _require(explode_lists(rows), columns, optional)

    return _gather(files, root, read, dict.fromkeys(columns, pl.String()))


def read_lists(
    files: Sequence[Path],
    key: str | int,
    columns: Mapping[str, str | int],
    *,
    root: Path,
    options: ReadOptions = _DEFAULTS,
) -> Table:
    """Read the column `key` as `id`, and each role as a list of texts, which may be empty."""
    roles = {"id": key, **columns}

    def read(path: Path) -> pl.DataFrame:
        rows = _select(_parse(path, roles, options), roles)
        if rows.schema["id"] != pl.String:
            rows = rows.explode("id")
        filled = pl.element().filter(pl.element() != "").str.normalize("NFC")
        texts = (pl.concat_list(role).list.eval(filled) for role in columns)
        return _require(rows.with_columns(texts), {"id": key}, ())

    schema = {"id": pl.String()} | dict.fromkeys(columns, pl.List(pl.String))
    return _with_ids(_gather(files, root, read, schema), ["id"])


def read_edges(
    files: Sequence[Path],
    *,
    root: Path,
    columns: Sequence[str | int] | None = None,
    weight: str | int | None = None,
    split: str | None = None,
    text: bool = False,
    options: ReadOptions = _DEFAULTS,
) -> Table:
    """Read `reader`, `writer` and `weight`. With `text`, the writer is free text, maybe empty.

    `split` cuts the cells of the end that holds lists into several entities.
    """
    roles = _pair("reader", "writer", columns)
    if weight is not None:
        roles["weight"] = weight
    ends = ["reader"] if text else list(cell_lists.ENDS)
    found, options = {}, replace(options, split=split)
    for path in files:
        with naming(display_name(path, root)):
            found[path] = _edge_cells(path, roles, options, text=text, by_default=not columns)
    to_cut = []
    if split and split != cell_lists.WHOLE and found:
        # All files together decide, so that a small one is cut like the rest.
        sound = (rows.filter(pl.col("fault").is_null()).select(ends) for rows, _ in found.values())
        to_cut = cell_lists.listing_ends(pl.concat(sound), split)

    def read(path: Path) -> pl.DataFrame:
        rows, separator = found[path]
        for end in to_cut:
            rows = cell_lists.cut(rows, end, split or "")
        if not (split or text):
            cell_lists.check_no_lists(rows, roles)
        rows = _require(rows, roles, optional=["writer"] if text else [])
        if text:
            rows = _allow_empty_texts(rows)
        if weight is None:
            return rows.with_columns(weight=1.0)
        return _weigh(rows, options.decimal, separator)

    schema = {"reader": pl.String(), "writer": pl.String(), "weight": pl.Float64()}
    return _with_ids(_gather(files, root, read, schema), ends)


def _edge_cells(
    path: Path,
    roles: Mapping[str, str | int],
    options: ReadOptions,
    *,
    text: bool,
    by_default: bool,
) -> tuple[pl.DataFrame, str | None]:
    """Return a file's edges as they are written, one a row, and the file's separator."""
    parsed = _parse(path, roles, options)
    if parsed.is_grid and not text:
        grid = edge_layouts.without_size_line(parsed.frame, parsed.opening)
        if by_default:
            edge_layouts.check_is_edge_list(grid, parsed.separator, is_weighted="weight" in roles)
        parsed = replace(parsed, frame=grid)
    rows = _select(parsed, roles, by_default, describes_ids=text)
    if text and rows.schema["writer"] != pl.String:
        rows = rows.with_columns(pl.col("writer").list.join("\n"))
    if edge_layouts.is_symmetric(parsed.opening):
        note("it stores half of a symmetric matrix, so each edge is read in both directions.")
        mirrored = rows.filter(pl.col("reader") != pl.col("writer"))
        mirrored = mirrored.with_columns(reader="writer", writer="reader")
        rows = pl.concat([rows, mirrored]).sort("line", maintain_order=True)
    return explode_lists(rows), parsed.separator


def read_values(
    files: Sequence[Path],
    *,
    root: Path,
    columns: Sequence[str | int] | None = None,
    options: ReadOptions = _DEFAULTS,
) -> Table:
    """Read names or labels, as `id` and `value`."""
    roles = _pair("id", "value", columns)

    def read(path: Path) -> pl.DataFrame:
        rows = _select(_parse(path, roles, options), roles, not columns, describes_ids=True)
        rows = _require(explode_lists(rows), roles, ())
        return rows.with_columns(composed(rows["value"]))

    return _with_ids(_gather(files, root, read, dict.fromkeys(roles, pl.String())), ["id"])


def read_matrix(files: Sequence[Path], *, root: Path, options: ReadOptions = _DEFAULTS) -> Table:
    """Read a topic matrix, as `id` and `topics`: one non-negative number a topic."""
    schema = {"id": pl.String(), "topics": pl.List(pl.Float64)}
    table = _gather(files, root, lambda path: matrices.read_rows(path, options), schema)
    if table.rows.is_empty():
        return table
    table = _with_ids(table, ["id"])
    length = pl.col("topics").list.len()
    usual = table.rows.select(length.mode().max()).item()
    reason = pl.format("{} topics where other rows have {}", length, pl.lit(usual))
    rows, rejects = split_rejects(table.rows, pl.when(length != usual).then(reason))
    return Table(rows, merge_rejects(table.rejects, rejects))


def _gather(
    files: Sequence[Path],
    root: Path,
    read: Callable[[Path], pl.DataFrame],
    schema: Mapping[str, pl.DataType],
) -> Table:
    """Read every file, and set apart the rows that have a `fault`."""
    kept = [pl.DataFrame(schema={**schema, "file": pl.String, "line": pl.Int64})]
    rejected = []
    for path in files:
        name = display_name(path, root)
        with naming(name):
            rows = read(path).with_columns(file=pl.lit(name))
        rows, rejects = split_rejects(rows, pl.col("fault"))
        kept.append(rows.select(*schema, "file", "line"))
        rejected.append(rejects)
    return Table(pl.concat(kept), merge_rejects(*rejected))


def _with_ids(table: Table, roles: Sequence[str]) -> Table:
    """Give the ids of these roles one spelling. All files together decide what an id is."""
    rows = table.rows
    if rows.is_empty():
        return table
    first, last = rows["file"][0], rows["file"][-1]
    with reading(first if first == last else f"{first} to {last}"):
        return Table(rows.with_columns(IdColumn()(rows[role]) for role in roles), table.rejects)


def _pair(first: str, second: str, columns: Sequence[str | int] | None) -> dict[str, str | int]:
    columns = columns or (1, 2)
    if len(columns) != 2:
        raise InputError(f"`columns` must list two columns, not {len(columns)}.")
    return {first: columns[0], second: columns[1]}


def _parse(path: Path, columns: Mapping[str, str | int], options: ReadOptions) -> ParsedTable:
    if any(isinstance(column, int) and column < 1 for column in columns.values()):
        raise InputError("`columns` and `weight` count from 1.")
    return parse(path, columns, options)


def _select(
    parsed: ParsedTable,
    columns: Mapping[str, str | int],
    by_default: bool = False,
    *,
    describes_ids: bool = False,
) -> pl.DataFrame:
    """Return `line`, `fault` and each role. `by_default`, the first two were not asked for."""
    if not parsed.is_grid:
        return parsed.frame
    if parsed.frame.is_empty():
        schema = {**dict.fromkeys([*columns, "fault"], pl.String), "line": pl.Int64}
        return pl.DataFrame(schema=schema)
    defaults = list(columns)[:2] if by_default else []
    select = grids.column_selector(
        parsed.frame,
        columns,
        parsed.separator,
        opening=parsed.opening,
        by_default=defaults,
        describes_ids=describes_ids,
    )
    return select(parsed.frame)


def explode_lists(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each element of a list cell a row. Parallel lists, such as ids and weights, pair up."""
    lists = [name for name, dtype in rows.schema.items() if dtype == pl.List]
    if not lists:
        return rows
    lengths = [pl.col(name).list.len().fill_null(1) for name in lists]
    uneven = pl.min_horizontal(lengths) != pl.max_horizontal(lengths)
    rows = add_faults(rows, {"its lists differ in length": uneven})
    rows = rows.with_columns(pl.when(~uneven).then(name).alias(name) for name in lists)
    return rows.explode(lists, empty_as_null=False)


def _require(
    rows: pl.DataFrame, columns: Mapping[str, str | int], optional: Collection[str]
) -> pl.DataFrame:
    """Turn empty cells into nulls, and give a fault to each row that lacks a required role."""
    rows = rows.with_columns(pl.when(pl.col(role) != "").then(role).alias(role) for role in columns)
    required = [role for role in columns if role not in optional]
    gaps = {f"no value in column {columns[role]!r}": pl.col(role).is_null() for role in required}
    return add_faults(rows, gaps)


def _allow_empty_texts(rows: pl.DataFrame) -> pl.DataFrame:
    """Allow an id to have no text, but reject a title or a line of prose in place of an id."""
    has_text = pl.col("writer").is_not_null()
    is_prose = pl.col("reader").str.contains(r"\s|^#|^```")
    is_stray = ~has_text & is_prose & ~(has_text & is_prose).any()
    rows = add_faults(rows, {"a line of text with no id before it": is_stray})
    return rows.with_columns(pl.col("writer").fill_null(""))


def _weigh(rows: pl.DataFrame, decimal: str | None, separator: str | None) -> pl.DataFrame:
    """Parse the weights. Give a fault to rows with an unusable one, and drop rows that weigh 0."""
    cells = rows["weight"].set(rows["fault"].is_not_null(), None)
    if separator == " " and cells.str.starts_with("{").any():
        cells = cells.str.replace(_NETWORKX_WEIGHT, "${1}").replace("{}", "1")
    numbers = parse_numbers(cells, rows["line"], decimal=decimal, separator=separator)
    number = pl.col("number")
    problem = (
        pl.when(number.is_null() | number.is_nan())
        .then(pl.lit("not a number"))
        .when(number.is_infinite())
        .then(pl.lit("infinite"))
        .when(number < 0)
        .then(pl.lit("negative"))
    )
    fault = pl.format("the weight '{}' is {}", pl.col("weight").str.head(40), problem)
    rows = rows.with_columns(number=numbers).with_columns(
        fault=pl.coalesce("fault", fault), weight=number
    )
    return rows.filter(pl.col("fault").is_not_null() | (number != 0))
