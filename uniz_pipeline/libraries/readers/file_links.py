"""Read the paths by which reference managers link an entry to its files."""

import re
from urllib.parse import unquote

from uniz_pipeline.libraries.readers.latex import from_latex

_DOCUMENT = re.compile(r"(?i)\.(?:pdf|md|markdown|txt|n?xml|tei)(?:\.gz)?$")
_LOCAL = re.compile(r"(?i)file://(?:localhost)?|file:|internal-pdf://")
CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f]")  # a name may have any other sign, as a no-break space
_ESCAPED = {"\\\\": "\x01", "\\:": "\x02", "\\;": "\x03"}  # hidden while the field is split
_UNESCAPED = str.maketrans("\x01\x02\x03", "\\:;")


def local_path(link: str) -> str | None:
    """Return the path of a link to a document on disk, with / between its folders, or None."""
    link = link.strip()
    if scheme := _LOCAL.match(link):
        link = unquote(link[scheme.end() :])
    is_document = _DOCUMENT.search(link) and "://" not in link and not CONTROL.search(link)
    return link.replace("\\", "/") if is_document else None


def bibtex_links(field: str) -> list[str]:
    r"""Return the documents of a `file` field, which has `;` between them.

    Better BibTeX writes `C:\a\b.pdf`, Zotero and JabRef `Name:C\:\\a\\b.pdf:PDF`, and Mendeley
    `:C$\backslash$:/a/b.pdf:pdf`, with accents in LaTeX.
    """
    field = " ".join(field.replace("$\\backslash$", "\\").split("\n"))
    field = re.sub(r"\{\\(?:[^{}]|\{[^{}]{0,9}\}){1,20}\}", lambda at: from_latex(at[0]), field)
    field = re.sub(r"\\[\\:;]", lambda at: _ESCAPED[at[0]], field)
    paths = []
    for link in field.split(";"):
        if "/" in link or "\x01" in link or link.count("\\") == link.count("\\_"):
            link = re.sub(r"\\(?=[_%&#${}])", "", link)  # in others, a single \ parts the folders
        # The colon of an address or a drive parts nothing.
        parts = re.split(
            r"(?<!file):(?!//)", re.sub(r"(^|:) ?([A-Z]):(?=[\\\x01])", "\\1\\2\x02", link)
        )
        if len(parts) == 2 and parts[0] and _DOCUMENT.search(link) and "/" in parts[0]:
            parts = [link]
        # The name that comes before a path often ends in .pdf too.
        found = (local_path(part.translate(_UNESCAPED)) for part in reversed(parts))
        paths += [path for path in found if path][:1]
    return paths
