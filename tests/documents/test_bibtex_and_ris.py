import gzip

import pytest

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.bibtex import read_bibtex
from uniz_pipeline.libraries.readers.file_links import bibtex_links
from uniz_pipeline.libraries.readers.latex import from_latex, to_latex
from uniz_pipeline.libraries.readers.read_papers import read_papers
from uniz_pipeline.libraries.readers.ris import read_ris

BIBTEX = r"""@string{proc = "Proc. of "}
@inproceedings{moss, title = {{Sorting} 50% of Pebbles \& Sand}, crossref = {st},
  author = {M{\"o}ss, Ann and van der Berg, Bo and {Sand and Co} and Li W.X. and others},
  doi = {10.1000/A{\_}1}}
@article{broken, title = {Never closed,
@article{moss, title = "Sieves", journal = {arXiv preprint arXiv:1801.00001}, date = {2018-01}}
@article{comma, title = {Gravel} year = 2001}
% @article{dropped, title = {Dropped}}
@book{
  title = {No key}, title = {Twice}}
@proceedings{st, title = proc # {Stones}, year = 2016}
"""
RIS = """Provider: Stones
TY  - CONF
T1  - Sorting
  pebbles
A1  - Moss, Ann
A1  - Li WX
Y1  - 2016/07//
BT  - Stones
L1  - internal-pdf://12/a%20b.pdf
UR  - https://doi.org/10.1000/a
ER  -
TY  - JOUR
AU  - Nobody
ER  -
TY  - JOUR
TI  - Cut short
"""


def test_bibtex_with_strings_crossrefs_repeated_keys_and_bad_entries():
    (first, second, third), rejects = read_bibtex(BIBTEX)
    assert first.title == "Sorting 50% of Pebbles & Sand"
    assert first.authors == ["Ann Möss", "Bo van der Berg", "Sand and Co", "W.X. Li"]
    assert (first.venue, first.year, first.doi) == ("Proc. of Stones", 2016, "10.1000/a_1")
    assert (second.title, second.year, second.arxiv) == ("Sieves", 2018, "1801.00001")
    assert third.title == "No key"
    assert [line for line, _ in rejects] == [5, 7]


@pytest.mark.parametrize(
    ("field", "authors"),
    [
        ("Ann Moss, Bo Li, Cy Reed", ["Ann Moss", "Bo Li", "Cy Reed"]),
        ("Ann Moss, Bo Li, and Cy Reed", ["Ann Moss", "Bo Li", "Cy Reed"]),
        ("Moss A.; Li, Bo", ["A. Moss", "Bo Li"]),
        ("Van Moss, Ann Lee", ["Ann Lee Van Moss"]),
        ("van Moss, Jr., Ann Lee", ["Ann Lee van Moss Jr."]),
        ("{Sand Ltd, Stone Ltd, Clay Ltd}", ["Sand Ltd, Stone Ltd, Clay Ltd"]),
        ("{[}Anonymous]", []),
    ],
)
def test_each_way_to_list_authors(field, authors):
    (paper,), _ = read_bibtex(f"@misc{{k, title = {{Sieves}}, author = {{{field}}}}}")
    assert paper.authors == authors


def test_a_ris_id_is_a_key_unless_it_is_a_number():
    papers, _ = read_ris("".join(f"TY  - JOUR\nTI  - A\nID  - {id}\nER  -\n" for id in ("li20", 7)))
    assert [paper.entry["key"] for paper in papers] == ["li20", None]


def test_a_stray_line_after_the_type():
    (paper,), _ = read_ris("TY  - JOUR\nstray\nTI  - Sieves\nER  -\n")
    assert (paper.title, paper.entry["kind"]) == ("Sieves", "article")


def test_ris_as_pasted_from_scopus():
    (paper,), _ = read_ris("TY\xa0 - JOUR\nTI  \u2013 CO<inf>2</inf> in sand\nER\xa0\xa0-\n")
    assert paper.title == "CO2 in sand"


def test_pubmeds_own_format_is_named():
    with pytest.raises(InputError, match="PubMed"):
        read_ris("PMID- 1\nOWN - NLM\nTI  - Sieves\n")


def test_strings_that_double_stay_short():
    strings = "".join(f"@string{{s{n + 1} = s{n} # s{n}}}\n" for n in range(60))
    (paper,), _ = read_bibtex(f"@string{{s0 = {{a}}}}\n{strings}@misc{{k, title = s60}}")
    assert paper.title == "a" * 2000


def test_ris():
    (paper,), rejects = read_ris(RIS)
    assert (paper.title, paper.authors) == ("Sorting pebbles", ["Ann Moss", "WX Li"])
    assert (paper.year, paper.venue, paper.doi) == (2016, "Stones", "10.1000/a")
    assert paper.entry["files"] == ["12/a b.pdf"]
    assert [line for line, _ in rejects] == [12, 15]


@pytest.mark.parametrize(
    ("name", "text", "read"), [("a.bib.gz", BIBTEX, read_bibtex), ("a.RIS.gz", RIS, read_ris)]
)
def test_a_file_from_windows_and_gzipped_is_the_same(tmp_path, name, text, read):
    (tmp_path / name).write_bytes(gzip.compress(text.replace("\n", "\r\n").encode("utf-16")))
    assert read_papers(tmp_path / name) == read(text)


@pytest.mark.parametrize(
    ("field", "paths"),
    [
        (
            "a.pdf:files/1/b.pdf:application/pdf;Snapshot:files/2/c.html:text/html",
            ["files/1/b.pdf"],
        ),
        (r":C\:\\p\\a\;b.pdf:PDF", ["C:/p/a;b.pdf"]),
        (r":C$\backslash$:/p/M{\"{o}}ss{\_}1.pdf:pdf", ["C:/p/Möss_1.pdf"]),
        (r"C:\p\_a.pdf;/p/b.pdf", ["C:/p/_a.pdf", "/p/b.pdf"]),
        (r":a.pdf:PDF:https\://example.org/b.pdf", ["a.pdf"]),
        ("file:///p/a%20b.pdf", ["/p/a b.pdf"]),
        ("https://example.org/a.pdf", []),
        ("/p/a\xa0b.pdf", ["/p/a\xa0b.pdf"]),
    ],
)
def test_each_spelling_of_a_file(field, paths):
    assert bibtex_links(field) == paths


def test_latex():
    assert (
        from_latex(r"Mart\'{\i}n \c c $\alpha$ \emph{a {b}} $5 or $6") == "Martín ç α a b $5 or $6"
    )
    text = "a{b \\c ~^_%$#&<>|\" -- `` '' é ∈ – 最"
    assert from_latex(to_latex(text)) == text
