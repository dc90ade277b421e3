"""Accuracy on published papers."""

import json
import re
import unicodedata

from uniz_pipeline.libraries.extraction.annotate import annotate
from uniz_pipeline.libraries.readers.pdf import read_pdf


def letters(text):
    return re.sub("[^a-z]", "", unicodedata.normalize("NFKD", text).lower())


def test_algorithms_and_reference_titles_agree_with_the_authors_sources(shared_data):
    folder = shared_data / "colt2018"
    counts, recovered = [], []
    for stem, answer in json.loads((folder / "expected.json").read_text()).items():
        paper = read_pdf(folder / f"{stem}.pdf")
        if answer["algorithms"] is not None:
            counts.append((len(paper.pseudo_code), answer["algorithms"]))
        titles = {letters(row["title"] or "") for row in annotate(paper).references}
        recovered += [title in titles for title in answer["reference_titles"] or []]
    assert 2 * sum(map(min, counts)) / sum(map(sum, counts)) >= 0.95
    assert sum(recovered) / len(recovered) >= 0.9


def test_every_paper_has_its_pseudo_code_and_citations(shared_data):
    paths = sorted((shared_data / "pmlr").glob("*.pdf"))
    assert len(paths) == 33
    for path in paths:
        paper = read_pdf(path)
        assert all([paper.title, paper.authors, paper.abstract, paper.pseudo_code]), path.name
        assert paper.year in (2018, 2019), path.name
        cited = {mark["reference"] for mark in annotate(paper).marks}
        assert len(cited) >= len(paper.references) / 2 > 0, path.name
