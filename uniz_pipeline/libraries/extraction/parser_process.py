"""This is the program that `parser_pool` runs to parse papers.

Each line of its input is a path and a time limit, and it answers with a line. Both are JSON.
Before a file, and each page that it reads by OCR, it writes an empty line: the time starts anew.
"""

import faulthandler
import gc
import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.extraction.annotate import annotate
from uniz_pipeline.libraries.extraction.parser_pool import ParseResult, failure
from uniz_pipeline.libraries.readers.paper import METADATA, Paper
from uniz_pipeline.libraries.readers.pdf.ocr import before_page
from uniz_pipeline.libraries.readers.read_papers import read_papers

MAX_GIB = 4  # a small PDF can unpack to more objects than any machine holds


def parse(path: Path) -> ParseResult:
    """Return the `papers` of a file and its `rejects`, with `retry` if it may be read next time."""
    try:
        papers, rejects = read_papers(path)
        return {"papers": [_as_row(paper) for paper in papers], "rejects": rejects}
    except MemoryError:
        return failure(f"it needs over {MAX_GIB} GiB of memory", retry=False)
    except InputError as error:
        return failure(str(error), retry=_is_system_error(error))
    except Exception as error:  # one odd file must not stop a library
        return failure(f"it could not be parsed ({error!r:.100})", retry=_is_system_error(error))


def _as_row(paper: Paper) -> dict[str, Any]:
    return {
        **{name: getattr(paper, name) for name in METADATA},
        "record": paper.record,
        "source_id": paper.source_id,
        "is_ocr": paper.is_ocr,
        "text": "\n".join(paragraph.text for paragraph in paper.paragraphs),
        "cocited": [{"id": other, "weight": n} for other, n in paper.cocited.items()],
        **vars(annotate(paper)),
    }


def _is_system_error(error: BaseException) -> bool:
    """Return whether a system call failed, which says nothing about the file's content."""
    while error.__cause__:
        error = error.__cause__
    return isinstance(error, OSError) and error.errno is not None  # damaged gzip has no errno


def _cap_memory() -> None:
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if not 0 <= soft < MAX_GIB * 2**30:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_GIB * 2**30, hard))


def _start_clock(answers: BinaryIO, seconds: float) -> None:
    answers.write(b"\n")
    answers.flush()
    # The run ends a slow parse sooner than this, unless the run itself was killed.
    faulthandler.dump_traceback_later(min(seconds + 5, 1e6), exit=True)


def main() -> None:
    _cap_memory()
    gc.set_threshold(100_000)  # a paper's words are many small objects, in no cycles
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not be taken for an answer
    answers.write(b"ready\n")
    answers.flush()
    for line in sys.stdin:
        path, seconds = json.loads(line)
        _start_clock(answers, seconds)
        before_page.set(partial(_start_clock, answers, seconds))
        text = json.dumps(parse(Path(path)), ensure_ascii=False)
        faulthandler.cancel_dump_traceback_later()
        answers.write(text.encode(errors="replace") + b"\n")
        answers.flush()


if __name__ == "__main__":
    main()
