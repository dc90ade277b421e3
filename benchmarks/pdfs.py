"""Accuracy and speed of the PDF reader on a folder of PDFs.

    python benchmarks/pdfs.py FOLDER

An `expected.json` in the folder may give, for each file's stem, the number of `algorithms` and
the `reference_titles` as lower-case letters.
"""

import argparse
import json
import re
import time
import unicodedata
from contextlib import closing
from pathlib import Path

import pypdfium2

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.extraction.annotate import annotate
from uniz_pipeline.libraries.readers.pdf import read_pdf


def letters(text: str) -> str:
    return re.sub("[^a-z]", "", unicodedata.normalize("NFKD", text).lower())


def bare_seconds(path: Path) -> float:
    start = time.process_time()
    with closing(pypdfium2.PdfDocument(path)) as document:
        for page in document:
            page.get_textpage().get_text_range()
    return time.process_time() - start


def main(folder: Path) -> None:
    answers = folder / "expected.json"
    expected = json.loads(answers.read_text(encoding="utf-8")) if answers.exists() else {}
    bare = reading = annotating = 0.0
    papers = complete = right = found = wanted = titles = recovered = whole = 0
    for path in sorted(folder.glob("*.pdf")):
        start = time.process_time()
        try:
            paper = read_pdf(path)
        except InputError as error:
            print(f"{path.stem:24} rejected: {error}")
            continue
        read = time.process_time()
        annotated = annotate(paper)
        annotating += time.process_time() - read
        reading += read - start
        bare += bare_seconds(path)
        blocks = len(paper.pseudo_code)
        papers += 1
        complete += bool(blocks and annotated.marks)
        row = (
            f"{path.stem:24} {blocks:2} algorithms {len(paper.references):3} references"
            f" {len(annotated.marks):3} citations"
        )
        answer = expected.get(path.stem, {})
        if (count := answer.get("algorithms")) is not None:
            right, found, wanted = right + min(blocks, count), found + blocks, wanted + count
            row += f"; {count} algorithms expected"
        if known := answer.get("reference_titles"):
            given = {letters(row["title"] or "") for row in annotated.references}
            entries = [letters(reference.raw) for reference in paper.references]
            hits = sum(title in given for title in known)
            titles, recovered = titles + len(known), recovered + hits
            whole += sum(any(title in entry for entry in entries) for title in known)
            row += f"; {hits} of {len(known)} titles"
        print(row)
    print(f"Papers with pseudo-code and citations: {complete} of {papers}")
    if found + wanted:
        print(f"F1 of algorithms: {2 * right / (found + wanted):.3f} ({found} found, {wanted} due)")
    if titles:
        print(f"Reference titles: {recovered / titles:.1%} exact, {whole / titles:.1%} in an entry")
    if bare:
        print(
            f"CPU time over bare extraction ({bare:.1f} s): {reading / bare:.1f} times to read,"
            f" {(reading + annotating) / bare:.1f} with sentences and citations"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Accuracy and speed of the PDF reader.")
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
