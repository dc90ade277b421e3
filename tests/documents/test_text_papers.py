import pytest
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.extraction.annotate import annotate
from uniz_pipeline.libraries.readers.paper import PseudoCode
from uniz_pipeline.libraries.readers.plain_text import read_text
from uniz_pipeline.libraries.readers.read_papers import read_papers

BODY = "Input: pebbles P\nfor p in P do\n    shake p\nreturn P"
MARKDOWN = f"""# Sorting Pebbles

Ann Moss<sup>1</sup>, Carl Réed

Beach University

## Abstract

We sort **pebbles** &amp; stones.

Keywords: pebbles, sorting

## 1 Introduction

Algorithm 1 improves on the [sieve](https://example.org) method [1, 2].

**Algorithm 1:** Pebble sieve

```
{BODY}
```

It halts.

## References

- [1] Bo Li. Sieves. In Proceedings of the

Pebble Conference, 2001.
2. [2] Di Wu. Shaking. 2002. [3] Di Wu. Stirring. 2003.

## NeurIPS Paper Checklist

## 1. Claims

Answer: [Yes]

- A guideline [3].

## A Proofs

They are easy.
"""
WRAPPED = f"""Sorting Pebbles
Ann Moss and Carl Reed

Abstract
We sort pebbles.

1 Introduction

The sieve is a method of long standing on most beaches (Li,
2001), and shaking is im-
portant too (Wu, 2002).

Procedure 2. Pebble sieve
{BODY}

References

Li, B. (2001). Sieves and their
    uses. Pebbles, 1.
Wu, D. (2002). Shaking. Pebbles, 2.
"""


def listings(text):
    paper = read_text(f"# Title\n\n## Abstract\n\nShort.\n\n## 1 Method\n\n{text}")
    return [(code.label, code.caption, code.body) for code in paper.pseudo_code]


def test_markdown():
    paper = read_text(MARKDOWN)
    assert (paper.title, paper.authors) == ("Sorting Pebbles", ["Ann Moss", "Carl Réed"])
    assert (paper.abstract, paper.keywords) == ("We sort pebbles & stones.", ["pebbles", "sorting"])
    assert [(p.section, p.text) for p in paper.paragraphs[1:]] == [
        ("1 Introduction", "Algorithm 1 improves on the sieve method [1, 2]."),
        ("1 Introduction", "It halts."),
        ("A Proofs", "They are easy."),
    ]
    assert paper.pseudo_code == [PseudoCode("Algorithm 1", "Pebble sieve", BODY, after=2)]
    assert [(r.label, r.raw) for r in paper.references] == [
        ("1", "Bo Li. Sieves. In Proceedings of the Pebble Conference, 2001."),
        ("2", "Di Wu. Shaking. 2002."),
        ("3", "Di Wu. Stirring. 2003."),
    ]


def test_wrapped_text():
    paper = read_text(WRAPPED)
    assert (paper.title, paper.authors) == ("Sorting Pebbles", ["Ann Moss", "Carl Reed"])
    assert paper.abstract == "We sort pebbles."
    assert paper.paragraphs[1].text.endswith("(Li, 2001), and shaking is important too (Wu, 2002).")
    assert paper.pseudo_code == [PseudoCode("Procedure 2", "Pebble sieve", BODY, after=2)]
    found = annotate(paper)
    assert [row["title"] for row in found.references] == ["Sieves and their uses", "Shaking"]
    assert [row["reference"] for row in found.marks] == [0, 1]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_saved_on_windows(tmp_path, encoding):
    path = tmp_path / "paper.MD"
    path.write_text(MARKDOWN, encoding=encoding, newline="\r\n")
    assert read_papers(path) == ([read_text(MARKDOWN)], [])


def test_stray_zeros_are_dropped(tmp_path):
    path = tmp_path / "paper.md"
    path.write_text(MARKDOWN.replace("halts", "ha\0lts"), encoding="utf-8")
    assert read_papers(path) == ([read_text(MARKDOWN)], [])


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("## Algorithm 1 Sieve\n\n- 1: x ← 0\n- 2: return x\n\nThat is all.", "Algorithm 1"),
        ("Algorithm A.2 Sieve\n\n```\n1: x ← 0 2: return x\n```", "Algorithm A.2"),
        ("```\nAlgorithm 1 Sieve\n```\n\n```\n1: x ← 0 2: return x\n```", "Algorithm 1"),
        ("```\nAlgorithm 1 Sieve 1: x ← 0 2: return x\n```", "Algorithm 1"),
        ("```\n1: x ← 0\n2: return x\n```\n\nAlgorithm 1 Sieve", "Algorithm 1"),
        ("| Algorithm 1: Sieve |\n|---|\n| 1: x ← 0 |\n| 2: return x |", "Algorithm 1"),
    ],
)
def test_layouts_of_a_listing(text, label):
    assert listings(text) == [(label, "Sieve", "1: x ← 0\n2: return x")]


def test_a_figure_is_a_listing_only_if_it_reads_as_one():
    assert listings(f"```\n{BODY}\n```\n\nFigure 3: The sieve algorithm.") == [
        ("Figure 3", "The sieve algorithm.", BODY)
    ]
    assert listings("![plot](a.png)\n\nFigure 3: Time of the algorithm.\n\nIt is low.") == []


@pytest.mark.parametrize(
    "text", ["Algorithm 2 shows it:", "Algorithm 2, below, halts.", "Algorithm 2 (Sieve) is fast."]
)
def test_a_mention_is_no_caption(text):
    assert listings(f"{text}\n\n```\n{BODY}\n```") == []


def test_a_numbered_anonymous_manuscript():
    line = "pebbles of 3 kinds roll down to the sea and back again"
    items = "\n".join(f"- {line} {number}" for number in range(21, 140))
    paper = read_text(f"## Pebbles\n\n## Anonymous Author(s)\n\n## Abstract\n\n{items}")
    assert (paper.title, paper.authors) == ("Pebbles", [])
    assert paper.abstract == " ".join([line] * 119)


def test_front_matter():
    paper = read_text(
        '---\ntitle: "Pebbles"\nauthor: Ann Moss, Bo Li\ndate: 2020-01-02\n---\nText.'
    )
    assert (paper.title, paper.authors, paper.year) == ("Pebbles", ["Ann Moss", "Bo Li"], 2020)
    assert [paragraph.text for paragraph in paper.paragraphs] == ["Text."]


def test_front_matter_with_spaces_at_the_ends_of_lines():
    assert read_text("\n--- \ntitle: Pebbles\t\n---  \nText.").title == "Pebbles"


def test_an_empty_file_is_refused():
    with pytest.raises(InputError, match="no text"):
        read_text(" \n")


@given(st.lists(st.sampled_from([*MARKDOWN.split("\n"), *WRAPPED.split("\n"), "#", "- ", "|"])))
def test_shuffled_lines_give_a_sound_paper(lines):
    paper = read_text("\n".join(["Title", *lines]))
    assert all(code.after <= len(paper.paragraphs) for code in paper.pseudo_code)
    assert all(mark["reference"] < len(paper.references) for mark in annotate(paper).marks)


def test_no_break_spaces_are_spaces():
    assert read_text(MARKDOWN.replace(" ", "\u00a0")) == read_text(MARKDOWN)


def test_listings_side_by_side():
    table = "| Algorithm 1 Up | Algorithm 2 Down |\n|---|---|\n| x ← x + 1 | x ← x - 1 |"
    assert listings(table) == [
        ("Algorithm 1", "Up", "x ← x + 1"),
        ("Algorithm 2", "Down", "x ← x - 1"),
    ]


def test_an_appendix_of_questions_is_not_the_checklist():
    paper = read_text(f"{MARKDOWN}\nQuestion: Do pebbles float?\n")
    assert [p.text for p in paper.paragraphs[-2:]] == [
        "They are easy.",
        "Question: Do pebbles float?",
    ]


@pytest.mark.parametrize(
    "parts", [("Pebbles:", "Sorting Stones"), ("Sorting Pebbles", "Quickly in Cold Water")]
)
def test_a_title_that_a_converter_made_two_headings_of(parts):
    paper = read_text("## {}\n\n## {}\n\n## Ann Moss\n\n## Abstract\n\nWe sort.".format(*parts))
    assert (paper.title, paper.authors) == (" ".join(parts), ["Ann Moss"])


@pytest.mark.parametrize("heading", ["## Notes on the method", "# Table of Contents"])
def test_a_section_right_under_the_title_is_no_part_of_it(heading):
    assert read_text(f"# Pebbles\n\n{heading}\n\n## Abstract\n\nWe sort.").title == "Pebbles"


@pytest.mark.parametrize(
    ("text", "cited"),
    [
        ("[ 4, 121 do", [4, 12]),
        ("[ll] does", [11]),
        ("[l] does", []),
        ("<3> and <4, 5, 6> do", [3, 4, 5, 6]),
        ("[7], which sends <1, 2>", [7]),
    ],
)
def test_citations_as_scans_and_typewriters_spell_them(text, cited):
    entries = "".join(f"[{n}] A. Moss. Sieves {n}. Sand, 1999.\n\n" for n in range(1, 13))
    paper = read_text(f"# Pebbles\n\n## Abstract\n\nAs in {text}.\n\n## References\n\n{entries}")
    assert [mark["reference"] + 1 for mark in annotate(paper).marks] == cited
