"""Find DOIs and arXiv ids in text, even where a line break has left a space in them."""

import re

_DOI = re.compile(r"\b10\. ?\d{4,9}/ ?[^\s\"<>]{1,200}(?:(?<=[./_-]) (?=\d)[^\s\"<>]{1,60})?")
_YEAR_AFTER_DOI = re.compile(r"\. (?:1[6-9]|20)\d\d\.?$")
_ARXIV = re.compile(
    r"(?:arxiv|abs/|corr)[^\d]{0,30}?(\d{4}\. ?\d{4,5}|[a-z-]{2,9}(?:\.[A-Z]{2})?/\d{7})(?!\d)",
    re.IGNORECASE,
)


def find_doi(text: str) -> str | None:
    found = _DOI.search(text)
    if not found:
        return None
    doi = _YEAR_AFTER_DOI.sub("", found[0]).replace(" ", "").rstrip(".,;").lower()
    return doi.removesuffix(")") if doi.count(")") > doi.count("(") else doi


def find_arxiv(text: str) -> str | None:
    """Return the first arXiv id in running text, where a word such as arXiv must precede it."""
    found = _ARXIV.search(text)
    return found[1].replace(" ", "") if found else None


def as_arxiv(field: str) -> str | None:
    """Return the arXiv id in a field that is meant to hold one."""
    return find_arxiv(f"arXiv:{field}")
