"""Gather the evidence that a name belongs to a work, from sentences, titles and captions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

import polars as pl

from uniz_pipeline.libraries.methods.announced import (
    abstract_names,
    caption_names,
    title_names,
    title_phrases,
)
from uniz_pipeline.libraries.methods.citing import Naming, namings
from uniz_pipeline.libraries.methods.names import name_key
from uniz_pipeline.libraries.works.titles import is_typo, surname, words

CROWD = 3  # works in a bracket; more are examples of a field, and the words before it name none
ANNOUNCED = 2.0  # a work's own use of a name counts as much as this many citing papers
OPENING = 12_000  # characters of a paper that are taken for its introduction
USES = 3  # times that a paper must use a name from its abstract; from elsewhere, three times that


@dataclass
class Claim:
    """The evidence that a work proposed the method of some name."""

    citing: dict[str, float] = field(default_factory=dict)  # by paper: 1 / the works in the bracket
    spellings: Counter[str] = field(default_factory=Counter)
    long_forms: Counter[str] = field(default_factory=Counter)
    shapes: Counter[str] = field(default_factory=Counter)
    places: list[tuple[str, int, int]] = field(default_factory=list)  # sentence, start, end
    heads_title: bool = False
    is_announced: bool = False  # in its abstract or a caption
    echoes: int = 0  # if it is a phrase of the title: the papers that use it where they cite that

    def add(self, naming: Naming, weight: int = 1) -> None:
        self.spellings[naming.name] += weight
        self.shapes[naming.shape] += 1
        if naming.long_form:
            self.long_forms[naming.long_form] += 1

    @property
    def cited(self) -> float:
        return sum(self.citing.values())

    @property
    def support(self) -> float:
        return max(self.cited, self.echoes / 2) + ANNOUNCED * (
            self.heads_title or self.is_announced
        )

    @property
    def name(self) -> str:
        return commonest(self.spellings)


Claims = dict[tuple[str, str], Claim]  # by work id and name key


def commonest(spellings: Counter[str]) -> str:
    return min(spellings, key=lambda name: (-spellings[name], len(name), name))


def gather_claims(
    works: pl.DataFrame, citations: pl.DataFrame, papers: pl.DataFrame, listings: pl.DataFrame
) -> tuple[Claims, Counter[str]]:
    """Return every claim, and for each key the number of papers that cite anything after it.

    Args:
        works: work_id, title and cited_by.
        citations: Citation marks, with the work_id and surnames of each one's reference.
        papers: paper_id, abstract and text.
        listings: paper_id and caption.
    """
    claims: Claims = defaultdict(Claim)
    key_of = cache(name_key)
    followers: dict[str, set[str]] = defaultdict(set)
    announced = list(_announcements(papers))
    own = {(paper, key_of(naming.name)) for paper, naming in announced}
    for paper, cited, sentence, start, end, surnames in _brackets(citations):
        found = [n for n in namings(sentence, start, end) if not _is_author(n, surnames, sentence)]
        for naming in found:
            key = key_of(naming.name)
            if (paper, key) in own:  # a citation after it is of another thing
                continue
            for each in {key, key_of(naming.long_form or naming.name)}:
                followers[each].add(paper)
            for work in cited if len(cited) <= CROWD else ():
                claim = claims[work, key]
                claim.add(naming)
                claim.citing[paper] = max(claim.citing.get(paper, 0), 1 / len(cited))
                claim.places.append((sentence, start, end))
    for work, title in works.select("work_id", "title").iter_rows():
        for naming in title_names(title or ""):
            claim = claims[work, key_of(naming.name)]
            claim.add(naming, weight=0)  # styles change a title's capitals, and sentences do not
            claim.heads_title = naming.long_form is None or title.startswith(naming.name)
    for work, phrase, echoes in _echoes(works, citations):
        claim = claims[work, key_of(phrase)]
        claim.spellings[phrase] += 0
        claim.echoes = echoes
    for paper, naming in [*announced, *_captioned(papers, listings)]:
        claim = claims[paper, key_of(naming.name)]
        claim.add(naming, weight=USES)
        claim.is_announced = True
    return dict(claims), Counter({key: len(papers) for key, papers in followers.items()})


def spaced(column: str) -> pl.Expr:
    """Return a column's words between single spaces, with no case, accents or plurals."""
    bare = pl.col(column).str.normalize("NFKD").str.replace_all(r"\pM", "").str.to_lowercase()
    parted = bare.str.replace_all(r"(\pL)(\d)", "$1 $2").str.replace_all(r"[^\pL\d+*]+", " ")
    return pl.format(" {} ", parted).str.replace_all("s ", " ", literal=True)


def with_name(said: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """Join citing sentences to the `name`s of the work that they cite, where they hold them."""
    said = said.join(names, on="work_id", how="semi").with_columns(text=spaced("sentence"))
    both = said.join(names.with_columns(phrase=spaced("name")), on="work_id")
    return both.filter(pl.col("text").str.contains(pl.col("phrase"), literal=True))


def _echoes(works: pl.DataFrame, citations: pl.DataFrame) -> Iterable[tuple[str, str, int]]:
    """Return the phrases of each title, with the papers that use them where they cite it."""
    titles = works.filter(pl.col("cited_by") > 1).select("work_id", "title").drop_nulls()
    rows = [(work, name) for work, title in titles.iter_rows() for name in title_phrases(title)]
    phrases = pl.DataFrame(rows, {"work_id": pl.String, "name": pl.String}, orient="row")
    echoed = with_name(citations, phrases).group_by("work_id", "name")
    return echoed.agg(pl.n_unique("paper_id")).sort("work_id", "name").iter_rows()


def _brackets(citations: pl.DataFrame) -> Iterable[tuple[str, list[str], str, int, int, list[str]]]:
    in_sentence = pl.col("sentence") == pl.col("sentence").first()
    return (
        citations.group_by("paper_id", "bracket", maintain_order=True)
        .agg(
            pl.col("work_id").unique(maintain_order=True),
            pl.col("sentence", "start").first(),
            pl.col("end").filter(in_sentence).max(),
            pl.col("surnames").explode().drop_nulls(),
        )
        .drop("bracket")
        .iter_rows()
    )


def _is_author(naming: Naming, surnames: list[str], sentence: str) -> bool:
    """Return whether a name is that of the cited authors, as in `Lamport [3]`."""
    if naming.shape == "plain" or not surnames:
        return False
    name = surname(naming.name)
    parts = {part for part in words(" ".join(surnames)) if part[0] == name[:1]}  # `De` is one too
    if not any(name == part or is_typo((name,), (part,)) for part in parts):
        return False
    return not any(f"{naming.name} {kind}" in sentence for kind in ("algorithm", "method"))


def _announcements(papers: pl.DataFrame) -> Iterator[tuple[str, Naming]]:
    """Yield the names that papers give to what they propose, if they go on to use them."""
    for paper, abstract, text in papers["paper_id", "abstract", "text"].iter_rows():
        for part, uses in ((abstract or "", USES), (text[:OPENING], 3 * USES)):
            for naming in dict.fromkeys(abstract_names(part[:OPENING])):
                if text.count(naming.name) >= uses or len(text) < 2 * len(abstract or ""):
                    yield paper, naming


def _captioned(papers: pl.DataFrame, listings: pl.DataFrame) -> Iterator[tuple[str, Naming]]:
    """Yield the names in captions that their papers use often, which a subroutine is not."""
    rows = listings.select("paper_id", "caption").join(papers, on="paper_id", maintain_order="left")
    for paper, caption, text in rows["paper_id", "caption", "text"].iter_rows():
        yield from ((paper, n) for n in caption_names(caption) if text.count(n.name) >= 3 * USES)
