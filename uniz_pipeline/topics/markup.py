"""Take HTML, URLs and e-mail addresses out of free text, so that they give no terms.

An HTML parser would also take the T of List<T>, and all that follows "a <b", for a tag.
"""

import html
import html.entities

import polars as pl

_ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
_NAME = r"[A-Za-z][A-Za-z0-9:._-]*"
_VALUE = rf"""\s*{_NAME}\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+)"""
_ATTRIBUTES = rf"(?:\s+{_NAME})*\s{_VALUE}(?:{_VALUE}|\s+{_NAME}|;)*\s*"
_HIDDEN = (
    r"(?is)<!--.*?-->|<script\b.*?</script\s*>|<style\b.*?</style\s*>|<[!?](?:doctype|xml)[^>]*>"
)
_WITHIN_A_WORD = r"(?i)</?(?:b|i|u|em|strong|sub|sup|mark|wbr)>"
_WITHIN_A_LINE = rf"(?i)</?(?:a|span|font)(?:{_ATTRIBUTES})?>"
# These are tags wherever they stand, though "a<b and c=d or e>f" is not.
_QUOTED_VALUE = rf"""\s{_NAME}\s*=\s*(?:"[^"]*"|'[^']*')"""
_USUAL = "br|hr|p|li|ul|ol|div|td|tr|th|h[1-6]|img|table|body"
_TAG = (
    rf"(?i)</{_NAME}\s*>|<{_NAME}(?:{_ATTRIBUTES}|\s*)/>|<(?:{_USUAL}){_ATTRIBUTES}>"
    rf"|<(?:br|hr|p|li|ul|ol|div|td|tr|h[1-6]|[a-z]+:[a-z][a-z-]*)\s*>"
    rf"|<{_NAME}(?:\s+{_NAME})*{_QUOTED_VALUE}(?:{_VALUE}|\s+{_NAME}|;)*\s*>"
)
# These are also words, as in List<Object>, and so are tags only in a text that closes some tag.
_ELEMENTS = (
    "abbr address article aside big blockquote body caption center cite code col colgroup dd del "
    "details dl dt figcaption figure footer form head header html ins kbd label main nav pre "
    "section small strike summary table tbody tfoot th thead title tt italic bold"
).replace(" ", "|")
_ELEMENT = rf"<(?:{_ELEMENTS}|{_ELEMENTS.upper()})(?:{_ATTRIBUTES})?>"
# An address ends where a script with no spaces goes on.
_REST = r"""[^\s<>"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\u3000-\u303f\uff00-\uffef]"""
_ADDRESS = (
    rf"(?i)(?:https?|s?ftp|file|s3)://{_REST}+|(?-u:\b)(?:www\.[a-z0-9-]+\.|mailto:){_REST}+"
    rf"|(?:[a-z0-9-]+\.)+(?:com|org|edu|gov|co\.uk|ly)/{_REST}*"
    r"|[\p{Latin}0-9._%+-]+@(?:[a-z0-9-]+\.)+[a-z]{2,}"
)


def prose(texts: pl.Series) -> pl.Series:
    """Return the texts as a reader of the page would see them, and without addresses."""
    at = texts.str.contains(r"[<&@/]|(?i-u:www\.)").arg_true()
    if at.is_empty():
        return texts
    marked = texts.gather(at)
    # Entities come first, and twice, since feeds and exports escape whole pieces of HTML.
    marked = _unescaped(_unescaped(marked)).str.replace_all(_HIDDEN, "\n")
    closes = marked.str.contains(rf"</{_NAME}>")
    marked = marked.str.replace_all(_ELEMENT, "\n").zip_with(closes, marked)
    # A line break keeps a label's phrase from spanning what is taken out.
    for pattern, gap in (_WITHIN_A_WORD, ""), (_WITHIN_A_LINE, " "), (_TAG, "\n"), (_ADDRESS, "\n"):
        marked = marked.str.replace_all(pattern, gap)
    return texts.clone().scatter(at, marked)


def _unescaped(texts: pl.Series) -> pl.Series:
    # Only whole entities count: html.unescape would also read the "&copy" of "cut&copy".
    entities = texts.str.extract_all(_ENTITY).explode().drop_nulls().unique().to_list()
    known = [each for each in entities if each[1] == "#" or each[1:] in html.entities.html5]
    return texts.str.replace_many(known, list(map(html.unescape, known))) if known else texts
