"""Sort the files under a path into bibliographies, UBI exports, papers and tables."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from uniz_pipeline.cli.drafting import vocabulary
from uniz_pipeline.cli.drafting.columns import Column
from uniz_pipeline.cli.drafting.draft import Draft
from uniz_pipeline.cli.drafting.patterns import common_folder, patterns_of, shape
from uniz_pipeline.cli.drafting.samples import (
    SAMPLE_ROWS,
    Cells,
    NoRows,
    first_objects,
    read_sample,
)
from uniz_pipeline.cli.drafting.table import Table
from uniz_pipeline.errors import InputError
from uniz_pipeline.graphs.bibliographies import recognise
from uniz_pipeline.graphs.bibliographies.entries import opening
from uniz_pipeline.libraries.readers.read_papers import (
    BIBLIOGRAPHIES,
    SUFFIXES,
    format_of,
    unwrapped,
)
from uniz_pipeline.tables.files import display_name
from uniz_pipeline.tables.streams import MIB, naming

MAX_TABLES = 200
_SAMPLED_FILES = 12  # of a series, such as a file a day
_SAMPLED_BYTES = 32 * MIB
_NOTES = re.compile(r"(?i)(?:read_?me|licen[cs]e|changelog|copying|notice|manifest|_success)\b.*")
_OTHER_ENDINGS = re.compile(
    r"(?i)\.(?:dtd|xsd|ya?ml|toml|py|ipynb|r|sh|sql|js|css|html?|png|jpe?g|gif|svg|docx?|pptx?"
    r"|zip|tar|tgz|tex|xml|crc|npz|npy|pkl|db|sqlite|duckdb)"
)


@dataclass
class Survey:
    """The files of each kind but tables, by `papers`, `ubi` or the format of a bibliography."""

    files: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    tables: list[Table] = field(default_factory=list)


def survey(files: list[Path], folder: Path, root: Path, draft: Draft) -> Survey:
    """Sort the files of `folder`, and note in the draft those that are of no use."""
    found = Survey()
    series: dict[str, list[Path]] = defaultdict(list)
    for path in files:
        try:
            with naming():
                kind = _kind(path, is_alone=len(files) == 1)
            (found.files[kind] if kind else series[shape(path)]).append(path)
        except InputError as error:
            draft.leave_out(display_name(path, folder), str(error).rstrip("."))
    if len(series) > MAX_TABLES:
        raise InputError(
            f"{folder} holds over {MAX_TABLES} files of different names that may be tables. "
            "Name a folder within it, or one file."
        )

    alike: dict[object, tuple[list[Path], list[Cells]]] = defaultdict(lambda: ([], []))
    for name, paths in series.items():
        for members, cells in _sample_series(paths, folder, draft):
            group = alike[tuple(cells), None if _is_telling(cells) else name]
            group[0].extend(members)
            group[1].append(cells)
    found.tables = [
        _table(sorted(paths), samples, folder, root) for paths, samples in alike.values()
    ]
    return found


def _is_telling(cells: Cells) -> bool:
    """Return whether files with these columns are one table, whatever their names.

    Those with no header need not be, nor authors.csv and venues.csv if both have `id,name`.
    """
    first = next(iter(cells))
    return isinstance(first, str) and not (len(cells) <= 3 and vocabulary.noun(first) == "")


def _kind(path: Path, is_alone: bool) -> str | None:
    """Return the kind of a file, or None if it may be a table. Refuse one that is of no use."""
    suffix = format_of(path)
    if _NOTES.fullmatch(path.name) and not is_alone:
        raise InputError("notes on the data")
    if suffix in (".pdf", ".md", ".markdown", *BIBLIOGRAPHIES):
        return "papers"
    if bibliography := recognise(path):
        return bibliography
    start = opening(path)
    if (
        start.startswith("<")
        and suffix in SUFFIXES
        and re.search(r"<(?:\w+:)?(?:TEI|front)\b", start)
    ):
        return "papers"
    if _OTHER_ENDINGS.fullmatch(suffix):
        raise InputError("neither a table nor a paper that UniZ reads")
    if start.startswith(("{", "[")):
        if re.search(r'"(?:user_query|action_name)"\s*:\s*"', start):
            return "ubi"
        keys = _record_keys(path)
        is_record = "title" in keys and keys & {"abstract", "doi", "issued", "references", "cites"}
        is_paper = is_record or keys & {"body_text", "pdf_parse", "corpusid", "bib_entries"}
        return "papers" if is_paper and suffix in SUFFIXES else None
    return "papers" if suffix == ".txt" and _is_prose(start) else None


def _record_keys(path: Path) -> set[str]:
    """Return the keys of a JSON file's first objects, or of the records that its only one wraps."""
    objects = first_objects(path)
    value = unwrapped(objects[0]) if len(objects) == 1 else objects
    records = value if isinstance(value, list) else [value]
    return {key.lower() for record in records if isinstance(record, dict) for key in record}


def _is_prose(text: str) -> bool:
    """Return whether a text has sentences, and no separator that all its lines share."""
    lines = [line for line in text.splitlines()[:200] if line.strip()]
    for separator in ("\t", "|", ";", "::"):
        if sum(separator in line for line in lines) > 0.8 * len(lines):
            return False
    commas = sum(bool(re.search(r",\S", line)) for line in lines)
    has_sentences = len(re.findall(r"[a-z]{2}[.?]\s+[A-Z]", text)) >= 3
    return has_sentences and commas < 0.5 * len(lines)


def _sample_series(paths: list[Path], folder: Path, draft: Draft) -> list[tuple[list[Path], Cells]]:
    """Read files from all over a series. If their columns agree, they speak for the others."""
    largest = max(path.stat().st_size for path in paths)
    count = max(2, min(_SAMPLED_FILES, _SAMPLED_BYTES // (largest + 1)))
    places = {round(n * (len(paths) - 1) / (count - 1)) for n in range(count)}
    samples: dict[Path, Cells] = {}
    faults: dict[Path, InputError] = {}
    for chosen in ([paths[place] for place in sorted(places)], paths):
        for path in (path for path in chosen if path not in samples and path not in faults):
            try:
                cells = read_sample(path)
                rows = SAMPLE_ROWS // len(chosen) + 100
                samples[path] = {name: column.head(rows).clone() for name, column in cells.items()}
            except InputError as error:
                faults[path] = error
        is_sound = all(isinstance(fault, NoRows) for fault in faults.values())
        if is_sound and len({tuple(cells) for cells in samples.values()}) == 1:
            first, *others = samples.values()
            return [(paths, first), *(([], cells) for cells in others)]
    for path, fault in faults.items():
        draft.leave_out(display_name(path, folder), str(fault).rstrip("."))
    return [([path], cells) for path, cells in samples.items()]


def _table(files: list[Path], samples: list[Cells], folder: Path, root: Path) -> Table:
    title = files[0].name.partition(".")[0]
    if len({shape(path) for path in files}) > 1 or not vocabulary.words(title):
        title = common_folder(files).name
    # With no header, the name of a file such as paper_author.txt may name its first columns.
    nouns = vocabulary.words(title)
    is_named = len(nouns) == 2 and any(map(vocabulary.is_known, nouns))
    columns = []
    for reference, first in samples[0].items():
        cells = pl.concat(s[reference] for s in samples if s[reference].dtype == first.dtype)
        if isinstance(reference, str):
            columns.append(Column(reference, reference, cells))
        else:
            name = nouns[reference - 1] if is_named and reference <= 2 else ""
            columns.append(Column(reference, name, cells))
    label = display_name(files[0], folder)
    label += f" (and {len(files) - 1:,} more)" if len(files) > 1 else ""
    return Table(files, patterns_of(files, root, may_grow=False), label, title, columns)
