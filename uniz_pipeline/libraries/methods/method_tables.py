"""Gather each work's names into methods, and list the sentences and listings of each method."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from uniz_pipeline.libraries.methods.claims import holding_claims
from uniz_pipeline.libraries.methods.evidence import Claim, commonest, gather_claims, with_name
from uniz_pipeline.libraries.methods.names import (
    LONGEST_NAME,
    abbreviates,
    is_spelled_in,
    name_key,
    split_name,
)
from uniz_pipeline.libraries.works.titles import title_key

MOST_NAMES = 40  # of one work; each is compared with the others
FINDABLE = 2  # papers must cite a work with no method, for a search for methods to list it
# A work's further method needs this share of the support of its first, or else this much support.
FURTHER_SHARE, FURTHER_SUPPORT = 0.1, 2


class Method(NamedTuple):
    work_id: str
    main: Claim
    claims: list[Claim]  # one for each of its names

    @property
    def long_form(self) -> str | None:
        forms = self.main.long_forms
        longer = (claim.name for claim in self.claims if abbreviates(self.name, claim.name))
        return commonest(forms) if forms else next(longer, None)

    @property
    def name(self) -> str:
        return self.main.name

    @property
    def names(self) -> dict[str, tuple[str, float]]:
        """Each key's spelling and support."""
        long = {name: c.support / 2 for c in self.claims for name in sorted(c.long_forms)}
        own = {claim.name: claim.support for claim in self.claims}
        return {name_key(name): (name, n) for each in (long, own) for name, n in each.items()}


def method_tables(table: Callable[[str], pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Build the tables of methods from a library's tables, which `table` gives by name."""
    works, listings, at = table("works"), table("algorithms"), ["paper_id", "reference"]
    citations = (
        table("marks")
        .join(table("paper_references").select(*at, "work_id"), on=at, maintain_order="left")
        .join(table("references").select(*at, "surnames"), on=at, maintain_order="left")
        .filter(pl.col("paper_id") != pl.col("work_id"))
    )
    papers = table("papers").join(table("texts"), on="paper_id", maintain_order="left")
    by_work = defaultdict(list)
    claims, followers = gather_claims(works, citations, papers, listings)
    for (work, _), claim in holding_claims(claims, followers, works, citations).items():
        by_work[work].append(claim)
    titles = dict(works.select("work_id", "title").iter_rows())
    methods: dict[str, Method] = {}
    for work in sorted(by_work):
        for method in _gathered(work, titles[work] or "", by_work[work]):
            methods[_method_id(method, titles[work], methods)] = method
    names = pl.DataFrame(
        [(id, key, *rest) for id, m in methods.items() for key, rest in m.names.items()],
        {"method_id": pl.String, "key": pl.String, "name": pl.String, "support": pl.Float64},
        orient="row",
    )
    own = pl.DataFrame(
        [(id, m.name, m.long_form, m.work_id) for id, m in methods.items()],
        dict.fromkeys(["method_id", "name", "long_form", "work_id"], pl.String),
        orient="row",
    )
    keys = names.join(own.select("method_id", "work_id"), on="method_id")
    mentions = _mentions(keys, citations)
    counts = mentions.group_by("method_id").agg(mentions=pl.len(), papers=pl.n_unique("paper_id"))
    own = (
        own.join(works.select("work_id", "paper_id"), on="work_id")
        .join(counts, on="method_id", how="left")
        .with_columns(pl.col("mentions", "papers").fill_null(0).cast(pl.Int32))
        .sort("papers", "mentions", "method_id", descending=[True, True, False])
    )
    return {
        "methods": own.with_row_index("position"),
        "method_names": names.sort("key", "method_id"),
        "method_mentions": _with_uses(mentions, own, papers),
        "unnamed_works": _unnamed(works, own),
        "method_listings": _listings(own, listings, table("paper_references")),
    }


def _unnamed(works: pl.DataFrame, methods: pl.DataFrame) -> pl.DataFrame:
    """Return the works with no method that a search for one may find, numbered after methods."""
    cited = works.filter(pl.col("cited_by") >= FINDABLE, pl.col("title").is_not_null())
    found = cited.join(methods, on="work_id", how="anti").select("work_id").sort("work_id")
    return found.with_row_index("position", offset=methods.height)


def _gathered(work: str, title: str, claims: list[Claim]) -> list[Method]:
    """Join the names of one work that are forms of each other. The rest are several methods."""
    groups: list[list[Claim]] = []
    ranked = sorted(claims, key=lambda claim: (-claim.support, claim.name))[:MOST_NAMES]
    for claim in ranked:
        same = (group for group in groups if any(_are_one(claim, other) for other in group))
        if group := next(same, None):
            group.append(claim)
        elif not groups or _is_further_method(claim, ranked[0]):
            groups.append([claim])
    return [Method(work, _main_name(group, title), group) for group in groups]


def _is_further_method(claim: Claim, first: Claim) -> bool:
    """Return whether a name that is no form of a work's others deserves a method of its own."""
    if not claim.shapes:  # only a phrase of the title, which then describes the first method
        return False
    return claim.support >= min(FURTHER_SHARE * first.support, FURTHER_SUPPORT)


def _main_name(claims: list[Claim], title: str) -> Claim:
    """Choose among a method's names, which come best supported first."""
    known = [claim for claim in claims if claim.support >= claims[0].support / 5]
    # The end of a phrase is said whenever the phrase is: classifier-free guidance, not guidance.
    best = next((c for c in known if c.shapes["proper"] or " " in c.name), known[0])
    key = name_key(best.name)
    if not best.shapes["proper"]:
        usual = (c for c in known if c.support >= best.support / 2 and key in name_key(c.name))
        return max(usual, key=lambda claim: len(claim.name))
    # The title's version comes before a family (Llama 3), and that before a size (ResNet-50).
    starts = [c for c in known if c.shapes["proper"] and key.startswith(name_key(c.name))]
    titled = [claim for claim in starts if is_spelled_in(claim.name, title)]
    return (max if titled else min)(titled or starts, key=lambda claim: len(name_key(claim.name)))


def _are_one(first: Claim, second: Claim) -> bool:
    """Return whether one name abbreviates the other, or extends it, as ResNet-50 does ResNet."""
    for a, b in ((first, second), (second, first)):
        key = name_key(a.name)
        for other in (b.name, *b.long_forms):
            if key in _phrase_keys(re.sub("[-&]", " ", other)) or abbreviates(a.name, other):
                return True
            if name_key(other).removeprefix(key)[:1].isdigit() and name_key(other).startswith(key):
                return True
    return False


def _method_id(method: Method, title: str | None, taken: dict[str, Method]) -> str:
    """Return the name's key and a hash of the work's title, which stays when its PDF is added."""
    key, text = name_key(method.name), title_key(title)
    while (found := f"{key}.{hashlib.blake2b(text.encode(), digest_size=4).hexdigest()}") in taken:
        text += "+"
    return found


def _phrase_keys(text: str) -> Iterator[str]:
    """Yield the key of each run of words in a text that is short enough to be a name."""
    parts = split_name(text)
    for start in range(len(parts)):
        for end in range(start + 1, min(start + LONGEST_NAME, len(parts)) + 1):
            yield name_key(" ".join(parts[start:end]))


def _mentions(keys: pl.DataFrame, citations: pl.DataFrame) -> pl.DataFrame:
    """Return the sentences that cite a method's work and hold one of its names."""
    found = with_name(citations, keys.select("method_id", "work_id", "name"))
    columns = ["method_id", "paper_id", "sentence_number"]
    return found.group_by(columns).agg(pl.col("sentence").min()).sort(columns)


def _with_uses(mentions: pl.DataFrame, methods: pl.DataFrame, papers: pl.DataFrame) -> pl.DataFrame:
    """Add how often the whole text of each mention's paper has the method's name."""
    texts = dict(papers["paper_id", "text"].iter_rows())
    names = dict(methods["method_id", "name"].iter_rows())
    count = cache(lambda method, paper: _occurrences(names[method], texts.get(paper, "")))
    uses = [count(*pair) for pair in mentions["method_id", "paper_id"].iter_rows()]
    return mentions.with_columns(uses=pl.Series(uses, dtype=pl.Int32))


def _occurrences(name: str, text: str) -> int:
    """Count a name where it is no part of a longer word, as FM is of DeepFM."""
    parts = f" {text} ".split(name)
    return sum(not (a[-1:].isalnum() or b[:1].isalnum()) for a, b in pairwise(parts))


def _listings(methods: pl.DataFrame, listings: pl.DataFrame, cited: pl.DataFrame) -> pl.DataFrame:
    """Return the listings whose caption names a method that their paper proposes or cites."""
    # Not by its other names: of those, "preference optimization" would fit a whole family.
    names = methods.unpivot(["name", "long_form"], index=["method_id", "work_id"]).drop_nulls()
    keys = names.with_columns(key=pl.Series(map(name_key, names["value"]), dtype=pl.String))
    # A formula may leave a space in the name of a variant: "k -Barge" is no listing of Barge.
    captions = listings["caption"].str.head(200).str.replace_all(r" -(\w)", "-$1")
    in_caption = [list(set(_phrase_keys(caption))) for caption in captions]
    named = (
        listings.select(
            "algorithm_id", "paper_id", key=pl.Series(in_caption, dtype=pl.List(pl.String))
        )
        .explode("key")
        .join(keys, on="key")
    )
    is_own = pl.col("paper_id") == pl.col("work_id")
    of_others = named.join(cited, on=["paper_id", "work_id"], how="semi")
    found = pl.concat([named.filter(is_own), of_others]).select("method_id", "algorithm_id")
    return found.unique().sort("method_id", "algorithm_id")
