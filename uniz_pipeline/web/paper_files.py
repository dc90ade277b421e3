"""The PDFs of a library's papers, as far as the server may show them."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from uniz_pipeline.libraries.readers.pdf.crop import crop
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.space import Row
from uniz_pipeline.store.digests import file_digest

HEADER = 1024  # bytes, within which a PDF says that it is one


def pdf_of(root: Path, section: PublishedSection, paper: Row) -> Path | None:
    """Return the paper's file, if it is a PDF that this account can read.

    One in the project's folder may have changed since the run, as it does when it is annotated.
    One that lies elsewhere must be what the run read, or a link could be bent to any other PDF.
    """
    if not paper["file"] or paper["is_record"]:
        return None
    with suppress(OSError, RuntimeError):  # the latter for links that go in a circle
        path = Path(root, paper["file"]).resolve()
        if not path.is_file():
            return None
        with path.open("rb") as stream:
            if b"%PDF-" not in stream.read(HEADER):
                return None
        is_own = path == root / paper["file"] and path.is_relative_to(root)
        if is_own or _digest(path, _stamp(path)) == _digests_read(section).get(paper["file"]):
            return path
    return None


def printed(pdf: Path | None, algorithm: Row) -> bytes | None:
    """Return a PNG of an algorithm, if the PDF still has it in its place."""
    if not (pdf and algorithm["page"] and algorithm["box"]):
        return None
    text = " ".join(algorithm[part] for part in ("label", "caption", "body"))
    return _crop(pdf, _stamp(pdf), algorithm["page"], tuple(algorithm["box"]), text)


def _digests_read(section: PublishedSection) -> dict[str, str]:
    documents = (each.info for each in section.reports if each.name == "documents")
    files: dict[str, str] = next(documents, {}).get("held", {}).get("files", {})
    return files


def _stamp(path: Path) -> tuple[int, ...]:
    found = path.stat()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


@lru_cache(1024)
def _digest(path: Path, stamp: tuple[int, ...]) -> str:
    return file_digest(path)


@lru_cache(128)
def _crop(
    path: Path, stamp: tuple[int, ...], page: int, box: tuple[float, ...], text: str
) -> bytes | None:
    return crop(path, page, box, text)
