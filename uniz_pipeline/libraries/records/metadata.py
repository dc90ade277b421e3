"""Apply a library's `metadata`: files of records, and then tables of corrections."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from uniz_pipeline.english import counted
from uniz_pipeline.findings import Finding
from uniz_pipeline.graphs.bibliographies.entries import opening
from uniz_pipeline.graphs.guards import check_rejects
from uniz_pipeline.libraries.paper_tables import PARSED, merged
from uniz_pipeline.libraries.readers.corrections import CORRECTABLE, read_metadata
from uniz_pipeline.libraries.readers.entries import NoRecords
from uniz_pipeline.libraries.readers.paper import METADATA
from uniz_pipeline.libraries.readers.read_papers import BIBLIOGRAPHIES, JSON, format_of, read_papers
from uniz_pipeline.libraries.records.joining import overridden
from uniz_pipeline.libraries.records.linked_files import LibraryFiles
from uniz_pipeline.libraries.records.pairing import pair_records
from uniz_pipeline.project.library_settings import Library
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.tables.files import display_name
from uniz_pipeline.tables.rejects import REJECTS
from uniz_pipeline.tables.streams import naming

# A reference manager knows many papers that a library lacks, so these rejects are no fault.
NO_PAPER = "the record names no paper of the library"
NO_PAPERS = "none of its records names a paper of the library"
_RECORDS = pl.Schema({"file": pl.String(), **{name: PARSED[name] for name in METADATA}})


def apply_metadata(
    work: Workspace[Library],
    papers: pl.DataFrame,
    index: LibraryFiles,
    owners: Mapping[str, str],
    called: Mapping[str, str],
) -> tuple[pl.DataFrame, pl.DataFrame, Finding]:
    """Return the corrected papers with `is_checked`, the rejects, and the check on those.

    `owners` gives the paper_id of each file, and `called` that of all a correction may name.
    """
    paths = work.files(work.settings.metadata or ())
    of_records = [path for path in paths if _holds_records(path, work.root)]
    records, unread = _read_records(of_records, work.root)
    paired = pl.Series(pair_records(records, papers, index, owners), dtype=pl.String)
    records = records.with_columns(paper_id=paired)
    papers = overridden(papers, merged(records.drop_nulls("paper_id"), "paper_id"))

    tables = [path for path in paths if path not in of_records]
    corrections = read_metadata(tables, root=work.root, ids=called)
    latest = merged(corrections.rows.reverse().select("paper_id", *CORRECTABLE), "paper_id")
    checked = corrections.rows.filter("is_checked")["paper_id"].implode()
    papers = overridden(papers, latest).with_columns(is_checked=pl.col("paper_id").is_in(checked))

    is_unused = pl.col("paper_id").is_null()
    useless = records.filter(is_unused.all().over("file")).select(pl.col("file").unique().sort())
    useless = useless.with_columns(line=pl.lit(None, pl.Int64), reason=pl.lit(NO_PAPERS))
    faults = pl.concat([unread, useless, corrections.rejects])
    found = check_rejects(faults, corrections.rows.height + records.height, work.section, 1)
    unused = records.filter(is_unused).select(
        "file", pl.col("entry").struct["line"], reason=pl.format(f"{NO_PAPER}: {{}}", "title")
    )
    message = found.message
    if unused.height:
        share = f"{unused.height:,} of {counted(records.height, 'record')}"
        work.say(note := f"No paper was found for {share}; see {work.section}.rejects.")
        message = note if found.passed else f"{message} {note}"
    rejects = pl.concat([faults, unused]).sort("file", "line", maintain_order=True)
    return papers, rejects, Finding("corrections_apply", found.passed, message)


def _holds_records(path: Path, root: Path) -> bool:
    """Return whether a file is no table. JSON is a table if it has `file`, and is not CSL."""
    if format_of(path) not in JSON:
        return format_of(path) in BIBLIOGRAPHIES
    with naming(display_name(path, root)):
        start = opening(path)
    is_csl = re.search(r'"(?:date-parts|family|container-title|items)"\s*:', start)
    return bool(is_csl or not re.search(r'(?i)"\s*file\s*"\s*:', start))


def _read_records(paths: Sequence[Path], root: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    rows, rejects = [], []
    for path in paths:
        with naming(file := display_name(path, root)):
            try:
                records, faults = read_papers(path)
            except NoRecords:  # as a reference manager exports an empty collection
                continue
        rows += [{"file": file} | {name: getattr(r, name) for name in METADATA} for r in records]
        rejects += [(file, line, reason) for line, reason in faults]
    return pl.DataFrame(rows, _RECORDS), pl.DataFrame(rejects, REJECTS, orient="row")
