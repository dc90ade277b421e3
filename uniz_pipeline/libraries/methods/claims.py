"""Weigh the evidence that a name belongs to a work, and keep the claims that hold."""

from collections import Counter, defaultdict

import polars as pl

from uniz_pipeline.libraries.methods.data_names import data_names
from uniz_pipeline.libraries.methods.evidence import Claim, Claims, spaced, with_name
from uniz_pipeline.libraries.methods.names import is_coined, is_spelled_in, long_form, name_key
from uniz_pipeline.libraries.works.titles import words

# A name's share of all citations that follow it must be at least this. A field's name, such as
# LLM, is followed by many works, and a method's by one.
SHARE = {"titled": 0.08, "proper": 0.25, "plain": 0.45, "titled phrase": 0.2}
PLAIN_SUPPORT = 2.5  # citing papers, for ordinary words that are not in the work's title
# A name that one paper alone gives to a work is a slip, if so many papers cite the work.
LONE = {"coined": 12, "ordinary": 5}
COMMONER = 3  # times as many papers write a word in lower case, and it is no name
# Ordinary words name a field if FIELD titles have them for each paper that gives them to a work,
# unless AGREED papers do. A famous method, such as dropout, is in many titles too.
FIELD, AGREED = 6, 5
ENDING = 0.7  # a phrase that is this often the end of one longer name is no name itself


def holding_claims(
    claims: Claims, followers: Counter[str], works: pl.DataFrame, citations: pl.DataFrame
) -> Claims:
    """Return the claims that hold, and are of methods. The arguments are `gather_claims`'s."""
    titles = dict(works.select("work_id", pl.col("title").fill_null("")).iter_rows())
    cited_by = dict(works.select("work_id", "cited_by").iter_rows())
    best: dict[str, float] = defaultdict(float)
    for (_, key), claim in claims.items():
        best[key] = max(best[key], claim.cited)
    held = {}
    for (work, key), claim in claims.items():
        if len(key) < 2 or not claim.support:
            continue
        followed = max(followers[each] for each in (key, *map(name_key, claim.long_forms)))
        title = titles[work]
        if _holds(claim, title, followed, best[key]) and not _is_slip(claim, title, cited_by[work]):
            held[work, key] = claim
    for pair in [
        *data_names(held, titles),
        *_endings(held),
        *_common_words(held, titles, citations),
        *_fields(held, works, citations),
    ]:
        held.pop(pair, None)
    return held


def _holds(claim: Claim, title: str, followed: float, best: float) -> bool:
    """Return whether a claim has evidence enough, and a fair share of all that there is.

    `followed` papers cite some work after its name, and `best` is the most that any one work has.
    """
    # "InfoNCE loss" is a name once papers agree on it. "The original SAM paper" is none.
    first, *rest = claim.name.split()
    starts_coined = is_coined(first) and len(rest) < 3 and (not rest or claim.cited >= 2)
    is_proper = claim.shapes["proper"] > claim.shapes["plain"] / 4 or starts_coined
    if claim.heads_title and (is_proper or claim.cited):
        return True
    if claim.is_announced:  # a paper may also list, or say that it extends, the method of another
        return best < 1 or claim.cited >= best / 4
    if claim.echoes >= max(SHARE["plain"] * followed, best / 2, 1):
        return True
    if claim.cited < 0.5 or first.isdigit():
        return False
    share, is_best = claim.cited / followed, claim.cited == best
    if is_proper and _in_title(claim.name, title):
        return share >= SHARE["titled"] and (is_best or claim.cited >= 2)
    if is_proper:
        return is_best and share >= SHARE["proper"] and claim.cited >= 1
    if not is_best or claim.cited < 2:
        return False
    if len(words(claim.name)) == 1:  # such as "clock", which is more often a subject
        return claim.cited >= 2 * PLAIN_SUPPORT and share >= SHARE["plain"]
    if _in_title(claim.name, title):
        return share >= SHARE["titled phrase"]
    return claim.cited >= PLAIN_SUPPORT and share >= SHARE["plain"]


def _is_slip(claim: Claim, title: str, cited_by: int) -> bool:
    """Return whether one paper alone gives a much cited work a name that its title lacks."""
    if len(claim.citing) != 1 or claim.is_announced or claim.long_forms:
        return False
    is_one_coined = is_coined(claim.name) and " " not in claim.name
    is_lone = cited_by >= LONE["coined" if is_one_coined else "ordinary"]
    return is_lone and not _in_title(claim.name, title)


def _endings(claims: Claims) -> list[tuple[str, str]]:
    """Return the claims that are mostly the end of another: guidance, of a kind of guidance."""
    by_work = defaultdict(list)
    for (work, _), claim in claims.items():
        by_work[work].append(claim)
    return [
        (work, key)
        for (work, key), claim in claims.items()
        if claim.shapes["plain"] > claim.shapes["proper"] and not claim.echoes
        for longer in by_work[work]
        if longer.name.lower().endswith(f" {claim.name.lower()}")
        and longer.cited >= ENDING * claim.cited
    ]


def _common_words(
    claims: Claims, titles: dict[str, str], citations: pl.DataFrame
) -> list[tuple[str, str]]:
    """Return the claims to a word that many more papers write in lower case: Tree, Practical."""
    said = citations.select("paper_id", "sentence").unique()
    lower = said.select("paper_id", word=pl.col("sentence").str.extract_all(r"\b\p{Ll}+\b"))
    papers = Counter(dict(lower.explode("word").unique().group_by("word").len().iter_rows()))
    return [
        (work, key)
        for (work, key), claim in claims.items()
        if claim.name.istitle() and not (claim.heads_title or claim.is_announced or claim.echoes)
        if papers[claim.name.lower()] >= COMMONER * len(claim.citing)
        if len(claim.citing) < 2 or not _in_title(claim.name, titles[work])  # as Lasso is
    ]


def _fields(claims: Claims, works: pl.DataFrame, citations: pl.DataFrame) -> list[tuple[str, str]]:
    """Return the claims of a few papers to ordinary words that many titles have: lower bound."""
    rows = [
        (work, key, claim.name)
        for (work, key), claim in claims.items()
        if not (claim.shapes["proper"] or claim.heads_title or is_coined(claim.name))
    ]
    names = pl.DataFrame(rows, dict.fromkeys(["work_id", "key", "name"], pl.String), orient="row")
    named = with_name(citations, names).group_by("work_id", "key", "phrase")
    few = named.agg(papers=pl.n_unique("paper_id")).filter(pl.col("papers") < AGREED)
    found = spaced("title").str.extract_many(few["phrase"].implode(), overlapping=True)
    titled = works.select(phrase=found.list.unique()).explode("phrase").group_by("phrase").len()
    fields = few.join(titled, on="phrase").filter(pl.col("len") > FIELD * pl.col("papers"))
    return fields["work_id", "key"].rows()


def _in_title(name: str, title: str) -> bool:
    """Return whether a title has a name, or words that it abbreviates."""
    if is_spelled_in(name, title):
        return True
    parts = title.split()[:30]
    return is_coined(name) and any(long_form(name, parts[:n]) for n in range(2, len(parts) + 1))
