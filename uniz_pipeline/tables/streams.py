"""Read files as bytes or text, with the gzip support and size limits that all readers share."""

import codecs
import gzip
import io
import itertools
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables import notes

MIB = 2**20
MAX_FILE_BYTES = 4096 * MIB  # of a file that is held in memory, once decompressed
MAX_LINE_BYTES = 64 * MIB
MAX_EXPANSION = 200  # real text shrinks 3 to 30 times
EXPANSION_ALLOWANCE = 128 * MIB  # below this, any ratio is harmless


@contextmanager
def naming(file: str = "") -> Iterator[None]:
    """Turn an error in reading a file into an InputError that starts with its name, if given."""
    name = f"{file}: " if file else ""
    try:
        with notes.reading(file):
            yield
    except InputError as error:
        raise InputError(f"{name}{error}") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name}the gzip data is damaged or cut short ({error}).") from error
    except OSError as error:
        raise InputError(f"{name}cannot be read ({error.strerror or error}).") from error


def check_expansion(size: int, stored: int) -> None:
    """Refuse compressed data that expands far more than real data does."""
    if size > max(EXPANSION_ALLOWANCE, MAX_EXPANSION * stored):
        raise InputError(
            f"it expands to over {MAX_EXPANSION} times its size, which is the limit. "
            "If it is sound, decompress it first."
        )


def check_size(size: int) -> None:
    """Refuse a file that is too large to hold in memory."""
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"it holds more than {MAX_FILE_BYTES // MIB:,} MiB, which is the limit for one file. "
            "Split it, and name the parts with a glob."
        )


def decompressed_blocks(path: Path) -> Iterator[bytes]:
    """Yield the file's bytes a block at a time, decompressed if they are gzipped."""
    size = 0
    with path.open("rb") as raw:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        while block := stream.read(MIB):
            size += len(block)
            check_expansion(size, raw.tell())
            yield block


def read_blocks(path: Path) -> Iterator[bytes]:
    """Yield the `decompressed_blocks` of a file whose lines must each fit in memory."""
    line_length = 0
    for block in decompressed_blocks(path):
        line_end = max(block.rfind(b"\n"), block.rfind(b"\r"))
        line_length = line_length + len(block) if line_end < 0 else len(block) - line_end - 1
        if line_length > MAX_LINE_BYTES:
            raise InputError(
                f"a line is longer than {MAX_LINE_BYTES // MIB} MiB, which is the limit."
            )
        yield block


def read_bytes(path: Path) -> bytes:
    """Return the whole file, decompressed if it is gzipped."""
    check_size(path.stat().st_size)
    buffer = io.BytesIO()
    for block in read_blocks(path):
        check_size(buffer.tell() + len(block))
        buffer.write(block)
    return buffer.getvalue()


def read_chunks(path: Path, size: int) -> Iterator[bytes]:
    """Yield the file's bytes in chunks of about `size`, each but the last cut after a line end."""
    buffer = bytearray()
    for block in read_blocks(path):
        if len(buffer) >= size and (cut := max(buffer.rfind(b"\n"), buffer.rfind(b"\r")) + 1):
            yield bytes(buffer[:cut])
            del buffer[:cut]
        buffer += block
    yield bytes(buffer)


def decode_chunks(
    chunks: Iterable[bytes],
    encoding: str | None,
    *,
    stray_zeros: bool = False,
    among: Collection[str] | None = None,
) -> Iterator[tuple[int, str]]:
    """Decode chunks into batches of whole lines, and yield each with its first line number.

    The first chunk that is not plain ASCII decides the encoding: the others say nothing of it.
    It is any that is in wide use, or one of those `among`.
    With `stray_zeros`, zero characters are dropped if they are fewer than the lines.
    """
    decoder = _decoder(encoding or "ascii")
    rest, line = "", 1
    for chunk, following in itertools.pairwise(itertools.chain(chunks, [None])):
        assert chunk is not None
        # UTF-16 with no byte-order mark may be all ASCII bytes, among them zeros.
        if encoding is None and (not chunk.isascii() or (line == 1 and b"\0" in chunk[:100])):
            encoding = _detect(chunk, among)
            pending_return = decoder.getstate()
            decoder = _decoder(encoding)
            decoder.setstate((b"", decoder.getstate()[1] | pending_return[1]))
        text = rest + _decode(
            decoder, chunk, line, final=following is None, stray_zeros=stray_zeros
        )
        cut = len(text) if following is None else text.rfind("\n") + 1
        text, rest = text[:cut], text[cut:]
        if text:
            yield line, text
        line += text.count("\n")


def read_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Yield the lines of a file of any size."""
    for _, text in decode_chunks(read_chunks(path, MIB), encoding):
        yield from text.removesuffix("\n").split("\n")


def decode(data: bytes, encoding: str | None, among: Collection[str] | None = None) -> str:
    """Decode bytes to text with no byte-order mark, and with `\\n` for every kind of line end."""
    return "".join(text for _, text in decode_chunks([data], encoding, among=among))


def _detect(data: bytes, among: Collection[str] | None) -> str:
    import chardet  # it would slow every question, which reads only uniz.yaml

    found = chardet.detect(
        data,
        max_bytes=len(data),  # by default it stops at 200 kB, which may be before the first accent
        encoding_era=chardet.EncodingEra.MODERN_WEB,  # the others would often win over cp1252
        include_encodings=among,
        prefer_superset=True,
        compat_names=False,
    )
    encoding = found["encoding"] or "utf-8"  # it is no text, and decoding will say where
    if not encoding.startswith("utf-8") and notes.file_being_read():
        notes.note(f"read as {encoding}. If that is wrong, set `encoding` or save it as UTF-8.")
    return encoding


def _decoder(encoding: str) -> io.IncrementalNewlineDecoder:
    try:
        "a".encode(encoding)  # also refuses codecs, such as zip, that do not make text
    except (LookupError, ValueError):
        raise InputError(
            f"`encoding: {encoding}` is not known. Try utf-8, utf-16, cp1252 or gb18030."
        ) from None
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)


def _decode(
    decoder: io.IncrementalNewlineDecoder, data: bytes, line: int, *, final: bool, stray_zeros: bool
) -> str:
    try:
        text = decoder.decode(data, final)
    except UnicodeError as error:
        line += data.count(b"\n", 0, getattr(error, "start", 0))
        expected = getattr(error, "encoding", "utf-16").replace("charmap", "readable")
        raise InputError(f"line {line} is not {expected} text. Set `encoding`.") from None
    if stray_zeros and 0 < text.count("\0") < text.count("\n"):
        text = text.replace("\0", "")
    if "\0" in text:
        line += text.count("\n", 0, text.index("\0"))
        raise InputError(
            f"line {line} holds a zero byte, so this is not text, or `encoding` must be set."
        )
    # Files that were joined end to end have byte-order marks in the middle too.
    return text.replace("\ufeff", "")
