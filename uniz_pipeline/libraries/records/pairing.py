"""Decide which paper each record describes: by its file, its DOI or arXiv id, or its title."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum

import polars as pl

from uniz_pipeline.libraries.records.linked_files import WHOLE, LibraryFiles, LinkedFile
from uniz_pipeline.libraries.records.repeats import Repeats
from uniz_pipeline.libraries.works.grouping import (
    MAX_CANDIDATES,
    CitedForm,
    DisjointSets,
    distance,
    grouped,
    match,
    paper_forms,
)
from uniz_pipeline.libraries.works.titles import overlap, title_key, words

ON_FIRST_PAGE = 0.5  # of the words of a record's title, if only a file's name ties the two
YEARS_APART = 2  # at most, for a paper and a record that share only their main title


class Evidence(IntEnum):
    """What ties a record to a paper, the surest first."""

    PATH = 0
    FOLDER_AND_NAME = 1
    IDENTIFIER_AND_TITLE = 2
    TITLE = 3
    IDENTIFIER = 4  # after the title, since a first page may print the DOI of another work
    MAIN_TITLE = 5  # the record's, without its subtitle
    FILE_NAME = 6


def pair_records(
    records: pl.DataFrame, papers: pl.DataFrame, files: LibraryFiles, owners: Mapping[str, str]
) -> list[str | None]:
    """Return the paper_id of each record, or None. `owners` gives the paper_id of a file.

    The surest pairs are made first. A paper takes a second record only if it repeats the first.
    """
    paired: list[str | None] = [None] * records.height
    if records.is_empty() or papers.is_empty():
        return paired
    theirs, ours, ids = paper_forms(records), paper_forms(papers), papers["paper_id"].to_list()
    places = {paper_id: at for at, paper_id in enumerate(ids)}
    by_file = (
        (evidence, record, places[owners[file]])
        for evidence, record, file in _by_file(records, files)
        if file in owners
    )
    pairs = sorted(
        (evidence, distance(theirs[record], ours[paper]), record, paper)
        for evidence, record, paper in (*by_file, *_by_fields(records["title"], theirs, ours))
    )
    taken: dict[int, int] = {}
    repeats, texts = Repeats(records, theirs), papers["text"]
    for evidence, _, record, paper in pairs:
        # Unrelated files are often called alike, as Moss2020.pdf or paper.pdf.
        is_bare = evidence == Evidence.FILE_NAME
        if paired[record] or (is_bare and not _is_about(theirs[record], ours[paper], texts[paper])):
            continue
        if paper not in taken or repeats.are_one(taken[paper], record):
            taken.setdefault(paper, record)
            paired[record] = ids[paper]
    return paired


def _is_about(record: CitedForm, paper: CitedForm, text: str) -> bool:
    """Return whether a paper could be a record's, though its title may have been misread."""
    opening = (*paper.title, *words(text))
    if (
        record.surnames
        and paper.surnames
        and {*paper.surnames, *opening}.isdisjoint(record.surnames)
    ):
        return False
    return not record.title or overlap(record.title, opening) >= ON_FIRST_PAGE


def _identifiers_differ(a: CitedForm, b: CitedForm) -> bool:
    """Return whether both have a DOI, or both an arXiv id, and not the same one."""
    return any(
        one[:3] == other[:3] and not (one.startswith(other) or other.startswith(one))
        for one in a.identifiers  # a line break may have cut one short
        for other in b.identifiers
    )


def _by_file(records: pl.DataFrame, files: LibraryFiles) -> Iterator[tuple[Evidence, int, str]]:
    found: list[tuple[int, LinkedFile]] = []
    links_to: dict[str, set[str]] = defaultdict(set)
    links = records.select("file", pl.col("entry").struct["files"])
    for record, (source, paths) in enumerate(links.iter_rows()):
        for path in paths or ():
            if linked := files.find(path, source):
                found.append((record, linked))
                links_to[linked.file].add(path)
    for record, (file, parts) in found:
        if parts > 1:
            yield Evidence.PATH if parts == WHOLE else Evidence.FOLDER_AND_NAME, record, file
        elif len(links_to[file]) == 1:
            yield Evidence.FILE_NAME, record, file


def _by_fields(
    titles: pl.Series, records: Sequence[CitedForm], papers: Sequence[CitedForm]
) -> Iterator[tuple[Evidence, int, int]]:
    forms = [*papers, *records]
    works = DisjointSets(len(forms), [])
    match(forms, [1] * len(forms), works)
    by_work = grouped((works.find(at), at) for at in range(len(papers)))
    by_key = grouped((paper.key, at) for at, paper in enumerate(papers) if paper.title)
    by_name = grouped((name, at) for at, paper in enumerate(papers) for name in paper.identifiers)
    for record, (title, form) in enumerate(zip(titles, records, strict=True)):
        work = works.find(len(papers) + record)
        for name in form.identifiers:
            for at in by_name.get(name, [])[:MAX_CANDIDATES]:
                is_sure = papers[at].title and works.find(at) == work
                yield Evidence.IDENTIFIER_AND_TITLE if is_sure else Evidence.IDENTIFIER, record, at
        for at in by_work.get(work, [])[:MAX_CANDIDATES]:
            if not _identifiers_differ(form, papers[at]):
                yield Evidence.TITLE, record, at
        for at in by_key.get(title_key((title or "").partition(":")[0]), [])[:MAX_CANDIDATES]:
            paper = papers[at]
            agree = set(form.surnames) & set(paper.surnames) or (
                form.key == paper.key and not paper.surnames and len(form.title) > 1
            )
            apart = abs(form.year - paper.year) if form.year and paper.year else 0
            if agree and apart <= YEARS_APART and not _identifiers_differ(form, paper):
                yield Evidence.MAIN_TITLE, record, at
