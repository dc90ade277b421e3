"""Remove e-mail addresses and phone, card and identity numbers from queries and URLs.

A number is known by its layout, its check digit or the word before it. Product codes look much
the same, so a number that follows a word such as `sku` stays, and so does a valid ISBN.
"""

import re
from collections.abc import Callable
from functools import partial
from urllib.parse import quote, unquote_plus

from uniz_pipeline.logs.readers.url_secrets import MAX_NESTING

_IDENTITY_WORDS = (
    "ssn|social.?security|passport|national.?(?:id|insurance)|id.?card|identity|tax.?id|nino|nhs"
    "|driv(?:ers?|er's|ing).?licen[cs]e|aadhaa?r|cpf|dni|bsn|pesel|personnummer|iban|身份证号?"
    "|tel|telephone|telefon|msisdn|whatsapp|wa\\.me|sms|电话|手机号"
    "|(?:phone|mobile|cell|card|cc|id|account).?(?:number|num|no|nr)"
)
_PHONE_WORDS = "phone|mobile|cell|call|fax|contact|text"  # also the names of shop departments
_PRODUCT_WORDS = (
    "isbn(?:.?1[03])?|ean|upc|gtin|asin|sku|mpn|oem|part|model|item|product|article|art|catalog"
    "|barcode|dp|pid|itm|listing|(?<=/)p(?=/)|code(?==)"
)

# A quick test, which Polars runs too: text that does not match it needs no closer look.
MAY_HOLD_PERSONAL = (
    r"@|%(?:25)*40|\d/\d{6}|(?:\d(?:[ ().+_-]|%(?:25)*2[089bBdD]){0,3}){8}"
    rf"|(?i:(?:{_IDENTITY_WORDS}|{_PHONE_WORDS}|card|mob).{{0,24}}\d)"
    r"|(?i:[a-z]{2} \d\d \d\d \d\d)"
)

_START = r"(?<![A-Za-z0-9])(?<!\d[.-])"  # not the end of a longer code
# An extension such as x12 may follow a phone number.
_END = r"(?:(?![A-Za-z0-9]|[.-]\d|\.html?\b)|(?=x\d{1,5}\b))"
_NO_DATE = r"(?!(?:19|20)\d\d(?:-?[01]\d(?:-?[0-3]\d)?|-(?:19|20)\d\d)(?![.-]?\d))"
_NUMBER = r"\+?\(?\d(?:[ ().-]{0,2}\d)"  # and then how many more digits
_AFTER_PRODUCT_WORD = re.compile(
    rf"(?i)(?<![a-z])(?:{_PRODUCT_WORDS})s?(?:.?(?:number|no|nr|id|code))?[\s:=/#._-]{{0,3}}$"
    r"|(?<![a-z])[a-z]{1,3}(?<!tel)(?<!fax)(?<!ssn)-$"  # as in ABC-234-567-8901
)
# One in ten of a site's long ids has a card's check digit by chance.
_AS_AN_ID = re.compile(r"(?i)(?:(?<![a-z])id=|(?:status|post|video|photo|detail|news|story)s?/)$")
_SEARCH_PARAMETER = re.compile(r"(?i)(?:q|s|k|kw|wd|query|search\w*|\w*terms?|keywords?|text)=")

# Not react@18.2.0-beta.rc, nor logo@2x.png.
_EMAIL = re.compile(
    r"(?<![\w.+'-])[\w.+'-]{1,64}@(?!\d+\.\d)(?:[\w-]{1,63}\.){1,8}"
    r"(?!(?i:png|jpe?g|gif|svg|webp|avif|m?js|css)\b)[^\W\d_]{2,24}(?![^\W\d_])"
)
# Numbers after a word such as "passport". The word is the first group, and is kept.
_AFTER_KEYWORD = [
    re.compile(rf"(?i)((?<![a-z])(?:{before})){number}{_END}")
    for before, number in [
        (
            rf"(?:{_IDENTITY_WORDS})(?:.?(?:number|no|nr))?(?: is)?[\s:=/#._-]{{0,3}}",
            rf"{_NO_DATE}[a-z]{{0,5}}{_NUMBER}{{6,24}}[a-z0-9]{{0,5}}",
        ),
        (rf"(?:{_PHONE_WORDS})(?: me)?(?: is| at| on)?[\s:-]{{1,3}}", rf"{_NUMBER}{{8,10}}"),
        (r"(?:phone|call|fax|contact)/|(?:mob|cell|contact)= ?", rf"{_NUMBER}{{9,10}}"),
        (
            r"[a-z]{0,20}(?<!smart)(?<!head)(?:phone|mobile|fax|card)[\w\]]{0,12}(?<!id)= ?",
            rf"{_NUMBER}{{6,18}}",
        ),
    ]
]


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _is_bare_phone(digits: str) -> bool:
    """Return whether digits are a phone number: no ISBN, or one that is also a valid US number."""
    is_isbn = len(digits) == 10 and sum(n * int(d) for n, d in enumerate(digits, 1)) % 11 == 0
    return not is_isbn or re.fullmatch(r"[2-9]\d\d[2-9]\d{6}", digits) is not None


def _is_american_phone(text: str) -> bool:
    """Return whether it can be a phone number, since part numbers are grouped alike."""
    return not re.fullmatch(r"(?!555)\d{3} [01]\d\d \d{4}", text)


def _is_grouped_card(text: str) -> bool:
    """Return whether it is a card's number, even mistyped, and no list of round sizes."""
    is_round = all(group.endswith("0") for group in re.findall(r"\d+", text))
    return not is_round and (text[0] in "45" or _passes_luhn(text))


def _passes_luhn(text: str) -> bool:
    doubled = (int(d) * (1 + n % 2) for n, d in enumerate(reversed(_digits(text))))
    return sum(d // 10 + d % 10 for d in doubled) % 10 == 0


def _is_iban(text: str) -> bool:
    plain = text.replace(" ", "")
    return int("".join(str(int(c, 36)) for c in plain[4:] + plain[:4])) % 97 == 1


def _is_national_phone(text: str) -> bool:
    is_date = re.match(r"\d\d([ .-])\d\d\1(?:19|20)\d\d\b", text)
    return len(_digits(text)) in (10, 11) and not is_date


def _is_spanish_id(text: str) -> bool:
    return "TRWAGMYFPDXBNJZSQVHLCKE"[int(text[:8]) % 23] == text[-1].upper()


Rule = tuple[re.Pattern[str], Callable[[str], bool]]


def _rule(layout: str, holds: Callable[[str], bool] = bool) -> Rule:
    return re.compile(f"{_START}(?:{layout}){_END}", re.ASCII | re.IGNORECASE), holds


_IBAN = _rule(
    r"[a-z]{2}\d\d(?:[a-z0-9]{11,30}|(?: [a-z]{4})?(?: \d{4}){2,7}(?: \d{1,3})?)", _is_iban
)
_LAYOUTS = [
    _rule(r"(?<!\+)(?:\+|00(?=[1-9]\d{0,2}[ -]))[1-9](?:[ ().-]{0,3}\d){7,14}"),  # any country
    _rule(r"(?:1[ .-]?)?(?:\(\d{3}\) ?|[2-9]\d\d[ .-])\d{3}[ .-]?\d{4}", _is_american_phone),
    _rule(r"\(?0[1-9]\d{0,3}\)?(?:[ .-]\d{2,8}){1,4}", _is_national_phone),  # Europe, and others
    _rule(r"1[3-9]\d([ -])\d{4}\1\d{4}"),  # Chinese mobile phones
    _rule(r"\d{3}([ -])\d\d\1\d{4}"),  # US social security
    _rule(r"[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d{4}[\dx]"),  # Chinese resident id
    _rule(r"[a-z]{2} \d\d \d\d \d\d [a-d]"),  # UK national insurance
    _rule(r"\d{3}\.\d{3}\.\d{3}-\d\d"),  # Brazil's CPF
    _rule(r"\d\d(?:0[1-9]|1[0-2])[0-3]\d-[1-4]\d{6}"),  # Korean resident id
    _rule(r"\d{8}-?[a-z]", _is_spanish_id),
]
_GROUPED_CARD = _rule(
    r"[2-6]\d{3}([ .-])\d{4}\1\d{4}\1\d{4}(?:\1\d{3}(?= |$))?|3\d{3}([ .-])\d{6}\2\d{4,5}",
    _is_grouped_card,
)
_CARD = _rule(r"(?:[45]\d|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}", _passes_luhn)
# In a URL these are mostly ids, so they count only where a person has typed them.
_TYPED = [
    _rule(r"[2-9]\d{9}|0[467]\d{8}|0[1-9]\d{9}|1[2-9]\d{9}", _is_bare_phone),
    _rule(r"0[1-9]\d{1,3}/\d{6,8}|[6-9]\d{4} \d{5}"),  # Germany's and India's
    _rule(r"62\d{15,17}|3[068]\d{12}", _passes_luhn),
]


def strip_personal(text: str, *, typed: bool, depth: int = 0) -> str:
    """Remove personal details. `typed` says that the text is a query, not part of a URL."""
    if not re.search(MAY_HOLD_PERSONAL, text):
        return text
    typed = typed or _SEARCH_PARAMETER.match(text) is not None
    text = _EMAIL.sub("", text)
    for rule in [_IBAN, _GROUPED_CARD, *_LAYOUTS, _CARD, *(_TYPED if typed else ())]:
        text = rule[0].sub(partial(_unless_a_product, rule), text)
    for pattern in _AFTER_KEYWORD:
        text = pattern.sub(r"\1", text)
    return re.sub(r"[^\s?&;#=/]+", partial(_strip_encoded, typed, depth), text)


def _unless_a_product(rule: Rule, match: re.Match[str]) -> str:
    """Return "" for a match that is personal, or the match if it is a product code or an id."""
    before = match.string[max(match.start() - 30, 0) : match.start()]
    is_product = _AFTER_PRODUCT_WORD.search(before) or (
        match[0].isdigit() and _AS_AN_ID.search(before)
    )
    if rule is _GROUPED_CARD and _passes_luhn(match[0]):  # a card, whatever precedes it
        is_product = None
    return "" if rule[1](match[0]) and not is_product else match[0]


def _strip_encoded(typed: bool, depth: int, match: re.Match[str]) -> str:
    """Remove personal details from a percent-encoded piece of a URL, or a nested URL."""
    decoded = unquote_plus(match[0].lstrip("+"), errors="surrogateescape")
    if decoded == match[0].lstrip("+") or depth > MAX_NESTING:
        return match[0]
    stripped = strip_personal(decoded, typed=typed, depth=depth + 1)
    if stripped == decoded:
        return match[0]
    return quote(stripped.strip(), safe="", errors="surrogateescape")
