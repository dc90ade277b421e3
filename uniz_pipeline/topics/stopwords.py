"""The default stop words, and which language's list applies to a text.

One list for all languages would delete "war" and "die" from English. So each text has one
language, English unless its own words show another, and loses only that language's stop words.
"""

import polars as pl
import tantivy

# Function words only. Stock lists are either tiny or hold "system", "computer" and "information".
_ENGLISH = """
about above across after again against all along also although am among an and another any are
aren't around as at be because been before being below between both but by can can't cannot could
couldn't did didn't do does doesn't doing don't down during each either etc ever every few for from
further had hadn't has hasn't have haven't having he her here hers herself him himself his how
however if in into is isn't it its itself just many may me might more most much must my myself
neither no nor not of off on once only onto or other others our ours ourselves out over own per same
shall she should shouldn't since so some such than that the their theirs them themselves then there
therefore these they this those though through thus to too toward towards under until up upon us use
used uses using very versus via vs was wasn't we were weren't what when where whether which while
who whom whose why will with within without won't would wouldn't yet you your yours yourself
"""

# These have scripts of their own, so they can clash with no other language's words.
_OWN_SCRIPT = """
的 了 和 与 與 及 或 在 是 也 都 就 而 被 把 从 從 对 對 为 為 于 於 之 其 这 這 那 我 你 他 她 它
吗 嗎 呢 吧 啊 着 中 等 我们 我們 他们 他們 一个 一個 一种 一種 这个 這個 以及 基于 基於 可以 什么
です ます する した して いる ある なる から まで より この その これ それ こと もの ため など
てい ない ました では には について における による および また
การ ความ ของ และ ที่ ใน เป็น ได้ ให้ มี ว่า จะ ไม่ กับ จาก นี้ หรือ โดย เพื่อ ก็ แต่ ซึ่ง
في من إلى على عن مع هذا هذه ذلك التي الذي أن إن أو ما لا هو هي كان و
का की के को में से पर और है हैं था थी थे यह वह एक भी ने लिए
"""

# Stop words elsewhere that are also English words or abbreviations: no sign of another language.
_ALSO_ENGLISH = """
ad ai al als alt bin bis blev car ce col come con da dare de del dem den di die dig dim din dir door
dos dove du el em en end era es et eu fare foi fur gar ham han hat hem ho im io la las le lo los ma
mal man med men met mi mig min mine mit mod mon mot ne net nu nun ob om op os par plus pour sa se
sea sin son sta sue sui sur ta te ti ton tot tu um un una van var vi want war
"""

_LANGUAGES = [
    *("german", "french", "spanish", "portuguese", "italian", "dutch"),
    *("swedish", "danish", "norwegian", "finnish", "hungarian"),
]
_TERM = pl.col("term")


def english_words() -> list[str]:
    return _ENGLISH.split()


def drop_default_stop_words(terms: pl.DataFrame) -> pl.DataFrame:
    """Filter a frame of `text` (a number) and `term`, keeping its order."""
    vocabulary = terms["term"].unique().to_list()
    english = english_words()
    everywhere = [*_OWN_SCRIPT.split(), *_listed(vocabulary, "russian")]
    rows = [(term, n) for n, name in enumerate(_LANGUAGES) for term in _listed(vocabulary, name)]
    listed = pl.DataFrame(rows, schema={"term": pl.String, "language": pl.Int32}, orient="row")
    languages = _other_languages(terms, listed, english)
    foreign = terms.join(languages, on="text").join(listed, on=["term", "language"])
    is_english = ~pl.col("text").is_in(languages["text"].implode())
    is_stop_word = _TERM.is_in(everywhere) | (is_english & _TERM.is_in(english))
    # Japanese particles and endings fall out of segmentation as single hiragana.
    kept = terms.filter(~is_stop_word & ~_TERM.str.contains(r"^\p{Hiragana}$"))
    return kept.join(foreign, on=["text", "term"], how="anti", maintain_order="left")


def _other_languages(terms: pl.DataFrame, listed: pl.DataFrame, english: list[str]) -> pl.DataFrame:
    """Return `text` and `language` where two or more stop words outnumber the English."""
    in_english = terms.filter(_TERM.is_in(english)).unique().group_by("text").len("english")
    is_telling = ~_TERM.is_in([*english, *_ALSO_ENGLISH.split()])
    return (
        terms.join(listed, on="term")
        .unique()
        .group_by("text", "language")
        .agg(hits=pl.len(), telling=is_telling.sum())
        .join(in_english, on="text", how="left")
        .filter(pl.col("telling") > 0, pl.col("hits") > pl.col("english").fill_null(1))
        .sort("hits", "language", descending=[True, False])
        .unique("text", keep="first")
        .select("text", "language")
    )


def _listed(vocabulary: list[str], language: str) -> set[str]:
    """Return the words that are on a Snowball stop list. tantivy can apply one, but not list it."""
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    analyzer = builder.filter(tantivy.Filter.stopword(language)).build()
    return set(vocabulary).difference(analyzer.analyze(" ".join(vocabulary)))
