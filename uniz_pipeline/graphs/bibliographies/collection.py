"""Collect publications of any format into tables, filtered by venue and year, each once."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.graphs.bibliographies import aminer, dblp, openalex
from uniz_pipeline.graphs.bibliographies.entries import (
    AuthorOrVenue,
    Deletion,
    Person,
    Publication,
    RejectedRecord,
)
from uniz_pipeline.graphs.bibliographies.recognition import Format, recognise
from uniz_pipeline.graphs.bibliographies.spill import Spill
from uniz_pipeline.tables.files import did_you_mean, display_name
from uniz_pipeline.tables.headers import fold_name
from uniz_pipeline.tables.rejects import REJECTS
from uniz_pipeline.tables.streams import naming

PROGRESS_STEP = 50_000

_BATCH = 50_000  # papers held as Python objects, which take many times the room of a frame
_MAX_VENUES_SEEN = 500_000  # OpenAlex has fewer sources, but millions of names as written
_AFTER_ANY_UPDATE = "9999"
_Record = Publication | Deletion | Person
_Reader = Callable[[Path, str | None], Iterator[_Record | RejectedRecord]]


@dataclass(frozen=True)
class BibliographyTables:
    """The kept papers and what they link to. Every table is sorted."""

    papers: pl.DataFrame  # paper_id, title, year, text (the title and any abstract)
    authors: pl.DataFrame  # author_id, name
    venues: pl.DataFrame  # venue_id, name
    paper_authors: pl.DataFrame  # paper_id, author_id
    paper_venues: pl.DataFrame  # paper_id, venue_id
    citations: pl.DataFrame  # paper_id, cited_id; between kept papers only
    rejects: pl.DataFrame  # file, line, reason


def read_bibliography(
    files: Sequence[Path],
    *,
    root: Path,
    format: Format,
    venues: Sequence[str] = (),
    years: tuple[int | None, int | None] = (None, None),
    encoding: str | None = None,
    progress: Callable[[int], None] | None = None,
    scratch: Path | None = None,
) -> BibliographyTables:
    """Read the papers from `venues` (names or ids) and `years` (both ends included).

    `progress` is called now and then, and at the end, with the number of records read so far.
    Temporary files go in `scratch`.
    """
    rejects: list[tuple[str, int, str]] = []
    selection = _PaperFilter(venues, years)
    with TemporaryDirectory(dir=scratch) as folder:
        records = _records(files, root, format, encoding, rejects, progress)
        papers = _collect(records, selection, Path(folder))

    source = ", ".join(display_name(path, root) for path in files[:3])
    with naming(source + (" and others" if len(files) > 3 else "")):
        if not selection.records:
            cause = " (line {1}: {2})".format(*rejects[0]) if rejects else ""
            raise InputError(f"no {format} paper was found{cause}. Check `format`.")
        selection.check(papers.height)
    return _tables(papers, pl.DataFrame(rejects, schema=REJECTS, orient="row"))


def _collect(records: Iterable[_Record], selection: "_PaperFilter", folder: Path) -> pl.DataFrame:
    """Return the newest version of each paper, if it is selected, with authors' present names.

    A newer version that is not selected, or an author's other name, may come before or after the
    paper. So these wait on disk until all is read.
    """
    dropped, aliases = Spill(folder, "paper_id", "dropped"), Spill(folder, "alias", "name")

    def selected() -> Iterator[Publication]:
        for record in records:
            if isinstance(record, Person):
                for alias in record.names:
                    aliases.add(alias, record.names[0])
            elif isinstance(record, Deletion):
                dropped.add(record.id, _AFTER_ANY_UPDATE)
            elif selection.keeps(record):
                yield record
            elif record.updated:
                dropped.add(record.id, record.updated)

    kept, batches = selected(), [_frame([])]
    while batch := list(islice(kept, _BATCH)):
        batches.append(_frame(batch))
    papers = pl.concat(batches).sort("updated", descending=True, maintain_order=True)
    papers = papers.unique("paper_id", keep="first")
    latest = dropped.matching(papers["paper_id"]).group_by("paper_id").max()
    papers = papers.join(latest, on="paper_id", how="left")
    papers = papers.filter(pl.col("updated") >= pl.col("dropped").fill_null("")).sort("paper_id")

    # A name that two people have had says nothing of who wrote a paper.
    names = aliases.matching(papers["author_id"].explode()).unique().unique("alias", keep="none")
    present = pl.element().replace(names["alias"], names["name"])
    return papers.with_columns(pl.col("author_id", "author").list.eval(present))


class _PaperFilter:
    """The filters on venue and year. It notes what it sees, to explain an empty result."""

    def __init__(self, venues: Sequence[str], years: tuple[int | None, int | None]) -> None:
        self.wanted = {fold_name(venue): venue for venue in venues}
        self.first, self.last = years
        self.records = self.selected = 0
        self.venues_seen: dict[AuthorOrVenue | None, bool] = {None: False}
        self.years_seen: set[int] = set()

    def keeps(self, paper: Publication) -> bool:
        passes = self._passes(paper)
        self.records += 1
        self.selected += passes
        return passes

    def _passes(self, paper: Publication) -> bool:
        if self.wanted and not self._is_wanted(paper.venue):
            return False
        if paper.year is None:
            return self.first is None and self.last is None
        self.years_seen.add(paper.year)
        return (self.first or paper.year) <= paper.year <= (self.last or paper.year)

    def _is_wanted(self, venue: AuthorOrVenue | None) -> bool:
        if venue in self.venues_seen:
            return self.venues_seen[venue]
        is_wanted = any(fold_name(key) in self.wanted for key in venue or ())
        if is_wanted or len(self.venues_seen) < _MAX_VENUES_SEEN:
            self.venues_seen[venue] = is_wanted
        return is_wanted

    def check(self, kept: int) -> None:
        seen = [venue for venue in self.venues_seen if venue]
        known = {fold_name(key) for venue in seen for key in venue}
        names = sorted({venue.name for venue in seen})
        if unknown := [venue for key, venue in self.wanted.items() if key not in known]:
            hints = " ".join(f"No venue is named {v!r}.{_near_venues(v, names)}" for v in unknown)
            raise InputError(f"`venues` names what is not there. {hints}")
        if not kept and self.selected:
            raise InputError(
                "each paper that passes the filters has a newer version that does not."
            )
        if not kept:
            years = self.years_seen
            span = f"are from {min(years)} to {max(years)}" if years else "have no year"
            raise InputError(f"no paper is within `years`. The papers {span}.")


def _near_venues(venue: str, names: list[str]) -> str:
    # "SIGMOD" is far from "SIGMOD Conference" by edit distance.
    longer = sorted((name for name in names if fold_name(venue) in fold_name(name)), key=len)
    if longer:
        return f" Did you mean {' or '.join(map(repr, longer[:3]))}?"
    return did_you_mean(venue, names) or f" Some that are: {', '.join(map(repr, names[:5]))}."


def _records(
    files: Sequence[Path],
    root: Path,
    format: str,
    encoding: str | None,
    rejects: list[tuple[str, int, str]],
    progress: Callable[[int], None] | None,
) -> Iterator[_Record]:
    readers: dict[str, _Reader] = {
        "dblp": functools.partial(dblp.read_publications, root=root),
        "openalex": openalex.read_publications,
        "aminer": aminer.read_publications,
    }
    count = 0
    for path in files:
        name = display_name(path, root)
        with naming(name):
            if (found := recognise(path)) not in (None, format):
                raise InputError(f"its `format` is {found}, not {format}. Set `format: {found}`.")
            for record in readers[format](path, encoding):
                count += 1
                if progress and count % PROGRESS_STEP == 0:
                    progress(count)
                if isinstance(record, RejectedRecord):
                    rejects.append((name, *record))
                elif isinstance(record, Publication) and not record.id:
                    rejects.append((name, record.line, "the record has no id"))
                else:
                    yield record
    if progress:
        progress(count)


def _frame(papers: list[Publication]) -> pl.DataFrame:
    def texts(values: Iterable[str | None]) -> pl.Series:
        return pl.Series(list(values), dtype=pl.String)

    lists = functools.partial(pl.Series, dtype=pl.List(pl.String))
    return pl.DataFrame(
        {
            "paper_id": texts(p.id for p in papers),
            "title": texts(p.title for p in papers),
            "year": pl.Series([p.year for p in papers], dtype=pl.Int32),
            "text": texts(f"{p.title} {p.abstract}".strip() for p in papers),
            "venue_id": texts(p.venue.id if p.venue else None for p in papers),
            "venue": texts(p.venue.name if p.venue else None for p in papers),
            "author_id": lists([[author.id for author in p.authors] for p in papers]),
            "author": lists([[author.name for author in p.authors] for p in papers]),
            "cited_id": lists([p.cited for p in papers]),
            "updated": texts(p.updated for p in papers),
        }
    )


def _tables(papers: pl.DataFrame, rejects: pl.DataFrame) -> BibliographyTables:
    wrote = papers.select("paper_id", "author_id", "author").explode("author_id", "author")
    appeared = papers.select("paper_id", "venue_id", "venue").drop_nulls()
    appeared = appeared.with_columns(_venue_ids(appeared))
    cited = papers.select("paper_id", "cited_id").explode("cited_id")
    cited = cited.join(papers, left_on="cited_id", right_on="paper_id", how="semi")
    return BibliographyTables(
        papers=papers.select("paper_id", "title", "year", "text"),
        authors=_names(wrote, "author_id", "author"),
        venues=_names(appeared, "venue_id", "venue"),
        paper_authors=_pairs(wrote.drop("author")),
        paper_venues=_pairs(appeared.drop("venue")),
        citations=_pairs(cited.filter(pl.col("paper_id") != pl.col("cited_id"))),
        rejects=rejects,
    )


def _venue_ids(appeared: pl.DataFrame) -> pl.Expr:
    """Give a venue that has only a name the id of the one venue that has this name and an id."""
    known = appeared.filter(pl.col("venue_id") != pl.col("venue")).select("venue", "venue_id")
    known = known.unique().unique("venue", keep="none")
    return pl.col("venue_id").replace(known["venue"], known["venue_id"])


def _names(links: pl.DataFrame, key: str, name: str) -> pl.DataFrame:
    return links.select(key, name=name).unique(key, keep="first").sort(key)


def _pairs(links: pl.DataFrame) -> pl.DataFrame:
    return links.unique().sort(links.columns)
