"""A log's catalogue: its pages' names, texts and attributes, which are public."""

from collections.abc import Callable, Iterable
from functools import partial

import polars as pl

from uniz_pipeline.findings import Finding
from uniz_pipeline.graphs.inputs import InputFiles, Tables, Work, files_of
from uniz_pipeline.logs.readers import normalise_pages
from uniz_pipeline.project.log_settings import Catalogue
from uniz_pipeline.tables.read import read_lists
from uniz_pipeline.tables.rejects import merge_rejects, split_rejects
from uniz_pipeline.topics.segment import Segment
from uniz_pipeline.topics.terms import term_edges

ATTRIBUTES = pl.Schema({"page": pl.String, "attribute": pl.String, "value": pl.String})
LITTLE_OVERLAP = 0.2  # of the log's pages


def catalogue_input(catalogue: Catalogue) -> InputFiles:
    about = "The pages that are on offer, with their names, texts and attributes."
    return InputFiles(
        "catalogue", about, [catalogue], {"catalogue": True}, partial(_read, catalogue)
    )


def _read(catalogue: Catalogue, work: Work) -> Tables:
    """Read a row for each page. Several rows with one id add up, and the first gives the name."""
    texts = {f"text {n}": column for n, column in enumerate(catalogue.texts)}
    attributes = {f"attribute {name}": column for name, column in catalogue.attribute_types.items()}
    columns = ({"name": catalogue.name} if catalogue.name else {}) | texts | attributes
    files, options = files_of(work, catalogue), catalogue.read_options
    table = read_lists(files, catalogue.id, columns, root=work.root, options=options)
    rows = table.rows.with_columns(page=normalise_pages(table.rows["id"]))
    rows, rejects = split_rejects(rows, pl.when(pl.col("page").is_null()).then(pl.lit("no id")))

    def cells(role: str) -> pl.Expr:
        return pl.col(role).explode().drop_nulls().unique(maintain_order=True)

    pages = rows.group_by("page", maintain_order=True).agg(
        *(cells(role).str.join("\n") for role in texts),
        name=cells("name").first() if catalogue.name else pl.lit(None, pl.String),
    )
    text = pl.concat_str(*texts, separator="\n") if texts else pl.lit("")
    values = [ATTRIBUTES.to_frame()]
    for name in catalogue.attribute_types:
        own = rows.select("page", attribute=pl.lit(name), value=f"attribute {name}").explode(
            "value"
        )
        if catalogue.split:
            own = own.with_columns(pl.col("value").str.split(catalogue.split)).explode("value")
        values.append(
            own.with_columns(pl.col("value").str.strip_chars()).filter(pl.col("value") != "")
        )
    return {
        "rows": pages.select("page", "name", text=text.str.strip_chars()).sort("page"),
        "catalogue_attributes": pl.concat(values).unique().sort(pl.all()),
        "rejects": merge_rejects(table.rejects, rejects),
    }


def catalogue_segment(name: str, writer_type: str, table: Callable[[str], pl.DataFrame]) -> Segment:
    """Build the edges from pages to their terms, or to their values of one attribute."""
    if writer_type == "term":
        texts = table("rows").select(reader="page", writer="text", weight=pl.lit(1.0))
        return Segment(
            name, "page", "term", term_edges(texts, min_count=1), text=True, optional=True
        )
    rows = table("catalogue_attributes").filter(attribute=writer_type)
    edges = rows.select(reader="page", writer="value").with_columns(weight=1.0)
    return Segment(name, "page", writer_type, edges, optional=True)


def listed_entities(pages: pl.Series, segments: Iterable[Segment]) -> pl.DataFrame:
    """Return each public entity, with the catalogue's page that makes it so."""
    own = pages.to_frame("page").with_columns(entity_type=pl.lit("page"), entity_id="page")
    others = (
        s.edges.select(page="reader", entity_type=pl.lit(s.writer_type), entity_id="writer")
        for s in segments
    )
    return pl.concat([own, *others])


def check_catalogue(listed: pl.Series, used: pl.Series) -> Finding:
    """Check that the catalogue spells ids as the log does. The message names no page."""
    share = float(used.is_in(listed.implode()).sum()) / len(used) if len(used) else 1.0
    message = f"The catalogue has {share:.0%} of the log's {len(used):,} pages."
    if share < LITTLE_OVERLAP:
        message += " Check that its `id` is the log's `page`, and is spelled in the same way."
    return Finding("catalogue_matches", share >= LITTLE_OVERLAP, message)
