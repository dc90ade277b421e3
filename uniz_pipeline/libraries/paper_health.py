"""List what was read badly in a library, each problem with the correction to make."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import polars as pl

from uniz_pipeline.english import counted
from uniz_pipeline.errors import some_of
from uniz_pipeline.findings import Finding
from uniz_pipeline.libraries.parsed_papers import NO_FORMAT
from uniz_pipeline.libraries.records.metadata import NO_PAPER, NO_PAPERS
from uniz_pipeline.store.versions import Stored
from uniz_pipeline.tables.rejects import HEADER, NOT_DATA

HEALTH = pl.Schema(dict.fromkeys(("paper_id", "file", "problem", "correction"), pl.String()))
MOST_ALIKE = 10  # more rejects or missing files of one cause make a single row
MOST_LACKING = 20  # more papers that lack one field make a single row
FEW_REFERENCES = 5  # in a shorter list, a share says little
LEAST_CITED = 0.2  # the share of its references that a well-read paper cites, at the least
MOST_UNTITLED = 0.5
WIDEST_STEP = 5  # between the numbers that a paper cites alone, and not in a list
LONGEST_TITLE = 30  # words

Row = tuple[str | None, str, str, str]

_CHECKED = "put yes under `checked` in `metadata`"
_OTHER_COPY = "Add another copy, such as the publisher's XML or GROBID's TEI"
_REMEDIES = {  # for a reject, by words of its reason
    NO_FORMAT: "Move it, or make `documents` match only papers.",
    NO_PAPERS: "Give its records a `file`, DOI or title of a paper, or name it in `documents`.",
    "seconds_per_file": "Raise `seconds_per_file`.",
    "tesseract": "Install tesseract and run again, or replace it with a copy that has text.",
    "password|encrypted": "Replace it with a copy that has no password.",
    "limit": "Split it, or replace it with a smaller copy.",
    "": "Replace it with a sound copy, or move it out of `documents`.",
}
_LACKS = {"authors": "array_length(authors) = 0", "year": "year IS NULL"}
_NO_TITLE = re.compile(
    r"(?i)\S@[\w-]+\.\w|https?:|www\.|©|\b(?:copyright \d|vol\. ?\d|pp\. ?\d|issn|doi:|arxiv:)"
    r"|^(?:proceedings of|journal of|department of|university of|(?:chapter|lecture) \d+$)"
    r"|^[\d. ]*(?:abstract|introduction|contents|preface|untitled|(?:research |original )?article)$"
    r"|\s(?:a|an|and|for|in|of|on|the|to|via|with)$(?<!\s(?-i:A))|[,:-]$|^[\W\d]*$"
    r"|^\W*: |[a-z][#$%!\"][a-z]{2}"  # a symbol or a ligature has been lost
)
_CITATION = re.compile(r" \[(\d{1,3})\]")
# One that is followed by a citation, or stands in one, is that of another paper.
_MENTION = re.compile(
    r"(?<![\d\]], )(?<!Supplementary )\bAlg(?:orithm|\.) (\d{1,2})\b"
    r"(?!\.?\d|%|[\])]? (?:of|in|from) (?:[\[(]|[A-Z][a-z]++(?<!Section)(?<!Appendix)))"
)


def paper_health(
    section: str, documents: Stored, distinct: Stored, works: Stored
) -> tuple[pl.DataFrame, Finding]:
    """Return the table HEALTH, and a warning if it has any row."""
    rejects = pl.concat([documents.table("rejects"), distinct.table("rejects")])
    papers = _facts(distinct, works).filter(~pl.col("is_checked"))
    rows = [*_of_rejects(rejects), *_of_missing_files(papers)]
    rows += _of_missing_fields(section, papers.filter(~pl.col("is_record")))
    for paper in papers.filter(~pl.col("is_record") | ~pl.col("has_title")).iter_rows(named=True):
        rows += [(paper["paper_id"], paper["file"], *problem) for problem in _problems(paper)]
    table = pl.DataFrame(rows, HEALTH, orient="row").sort("file", maintain_order=True)
    message = "Nothing was read badly."
    if rows:
        _, file, problem, _ = table.row(0)
        message = (
            f"Found {counted(len(rows), 'problem')} in reading. The first is {file}: {problem}. "
            f"{section}.paper_health lists each with its correction."
        )
    return table, Finding("papers_read_well", not rows, message)


def _of_rejects(rejects: pl.DataFrame) -> Iterator[Row]:
    faults = rejects.filter(~pl.col("reason").str.contains(f"^(?:{HEADER}|{NOT_DATA}|{NO_PAPER})"))
    # A file's lines have one cause, and so have the files of an ending that is no paper's.
    ending = pl.col("file").str.extract(r"(\.[^./]*)?$", 0)
    cause = pl.when(pl.col("reason") == NO_FORMAT).then(ending).otherwise("file")
    for _, alike in faults.group_by(cause, maintain_order=True):
        for file, line, reason in alike.rows()[: 1 if alike.height > MOST_ALIKE else None]:
            problem = f"{'not read' if line is None else f'line {line} not read'}: {reason}"
            if alike.height > MOST_ALIKE:
                problem = f"{problem.rstrip('.')}; `rejects` has {alike.height - 1:,} more like it"
            remedy = next(text for words, text in _REMEDIES.items() if re.search(words, reason))
            yield None, file, problem.rstrip("."), "Correct that line." if line else remedy


def _of_missing_files(papers: pl.DataFrame) -> Iterator[Row]:
    records = papers.drop_nulls("missing_file").select("paper_id", "file", "missing_file")
    for _, alike in records.group_by("file", maintain_order=True):
        if alike.height > MOST_ALIKE:
            _, file, path = alike.row(0)
            problem = f"the files of {alike.height:,} records are missing, such as {path}"
            yield None, file, problem, "Add their folder to `documents`."
            continue
        for paper_id, file, path in alike.rows():
            remedy = f"Put {PurePath(path).name} among `documents`, or correct the record's path."
            yield paper_id, file, f"its record's file is missing: {path}", remedy


def _of_missing_fields(section: str, papers: pl.DataFrame) -> Iterator[Row]:
    """Yield the papers with no authors or year. Many would bury the other problems."""
    for name, condition in _LACKS.items():
        lacking = papers.filter(pl.sql_expr(condition)).select("paper_id", "file").sort("file")
        if lacking.height > MOST_LACKING:
            query = f"SELECT file FROM {section}.papers WHERE {condition}"
            remedy = f'Give their `{name}` in `metadata`. `uniz sql "{query}"` lists them.'
            yield None, lacking["file"][0], f"{lacking.height:,} papers have no {name}", remedy
            continue
        for paper_id, file in lacking.rows():
            yield paper_id, file, f"no {name}", f"Give its `{name}` in `metadata`."


def _facts(distinct: Stored, works: Stored) -> pl.DataFrame:
    """Return each paper with how it was read, and what was found in it."""
    is_named = (pl.col("title").is_not_null() | pl.col("doi").is_not_null()) | (
        pl.col("arxiv").is_not_null() | pl.col("record").is_not_null()
    )
    references = distinct.table("references").group_by("paper_id")
    marks = distinct.table("marks").group_by("paper_id")
    listings = distinct.table("algorithms").group_by("paper_id")
    as_read = distinct.table("papers").select("paper_id", title_read="title")
    facts = works.table("papers")
    for part in (
        as_read,
        distinct.table("readings"),
        distinct.table("texts"),
        works.table("works").select("paper_id", "cited_by"),
        references.agg(references=pl.len(), untitled=(~is_named).sum()),
        marks.agg(cited=pl.col("reference").n_unique()),
        listings.agg(labels="label", empty=pl.col("label").filter(pl.col("body") == "")),
    ):
        facts = facts.join(part, on="paper_id", how="left", maintain_order="left")
    return facts.with_columns(
        pl.col("references", "untitled", "cited").fill_null(0),
        pl.col("labels", "empty", "authors").fill_null([]),
        has_title=pl.col("has_title") | (pl.col("title") != pl.col("title_read")),
        namesakes=pl.len().over("title"),
    )


def _problems(paper: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each problem of a paper, and its correction."""
    if not paper["has_title"]:
        yield "no title", "Give its `title` in `metadata`."
    elif _is_doubtful(paper):
        yield f"doubtful title: {paper['title'][:200]}", "Give its `title` in `metadata`."
    if paper["is_record"]:
        return
    if paper["is_ocr"] and not {"title", "authors"} <= set(paper["given"]):
        yield "read by OCR", f"Check its `title` and `authors`, and give them or {_CHECKED}."
    yield from _of_references(paper["references"], paper["cited"], paper["untitled"])
    if paper["cited"] and (highest := _cited_beyond(paper["text"], paper["references"])):
        problem = f"it cites [{highest}], but only {paper['references']} references were found"
        yield problem, f"{_OTHER_COPY}, or {_CHECKED}."
    if empty := paper["empty"]:
        yield f"no body was found for {some_of(empty, 5)}", f"{_OTHER_COPY}, or {_CHECKED}."
    if lost := _lost_listings(paper["text"], paper["labels"]):
        problem = f"mentions {some_of(lost, 5)}, but no such listing was found"
        yield problem, f"{_OTHER_COPY}. If the file has no such listing, {_CHECKED}."


def _is_doubtful(paper: dict[str, Any]) -> bool:
    """Return whether a title looks like other text, and no user or citing paper vouches for it."""
    if "title" in paper["given"] or paper["cited_by"]:
        return False
    title = paper["title"]
    is_odd = len(title.split()) > LONGEST_TITLE or len(title) < 4 or _NO_TITLE.search(title[:500])
    return bool(is_odd) or paper["namesakes"] > 2  # as a journal's name would have


def _of_references(references: int, cited: int, untitled: int) -> Iterator[tuple[str, str]]:
    if not references:
        yield "no reference list", f"{_OTHER_COPY}. If it has no references, {_CHECKED}."
    if references < FEW_REFERENCES:
        return
    remedy = f"{_OTHER_COPY}, or {_CHECKED}."
    if cited < LEAST_CITED * references:
        share = f"only {cited}" if cited else "none"
        yield f"citations were found for {share} of its {references} references", remedy
    if untitled > MOST_UNTITLED * references:
        yield f"no title was found in {untitled} of its {references} references", remedy


def _cited_beyond(text: str, references: int) -> int | None:
    """Return the highest of the citations that count on past the list's end, if several do."""
    numbers = {int(number) for number in _CITATION.findall(text)}
    beyond = [references]
    for number in sorted(numbers):
        if beyond[-1] < number <= beyond[-1] + WIDEST_STEP:
            beyond.append(number)
    return beyond[-1] if len(beyond) > FEW_REFERENCES else None


def _lost_listings(text: str, labels: list[str]) -> list[str]:
    """Return the numbered algorithms that a text speaks of, but that were not found."""
    found = {number for label in labels for number in re.findall(r"\d+", label)}
    mentions = Counter(_MENTION.findall(text))
    # One mention may be of another paper's, unless a listing has the next number.
    return [
        f"Algorithm {number}"
        for number in sorted(mentions.keys() - found, key=int)
        if mentions[number] > 1 or str(int(number) + 1) in found
    ]
