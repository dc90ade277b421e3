import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.extraction.annotate import annotate
from uniz_pipeline.libraries.readers.paper import Paper, Paragraph, Reference
from uniz_pipeline.libraries.readers.read_papers import read_papers

JATS_REFERENCE = """<ref id="r{0}"><element-citation><name><surname>Li</surname></name>
<article-title>Sieves {0}</article-title><year>2001</year></element-citation></ref>"""
JATS = f"""<!DOCTYPE article SYSTEM "absent.dtd"><article><front><article-meta>
<title-group><article-title>Sorting <italic>Pebbles</italic></article-title></title-group>
<contrib-group><contrib><name><surname>Moss</surname><given-names>Ann</given-names></name></contrib>
</contrib-group><pub-date><year>2020</year></pub-date><abstract><p>We sort.</p></abstract>
</article-meta></front><body><sec><title>Method</title>
<p>Algorithm 1 is old [<xref rid="r1">1</xref>&ndash;<xref rid="r3">3</xref>].</p>
<boxed-text><label>Algorithm 1</label><caption><title>Sieve</title></caption>
<preformat>for p do
  shake p</preformat></boxed-text></sec></body>
<back><ref-list>{"".join(map(JATS_REFERENCE.format, "123"))}</ref-list></back></article>"""
TEI_REFERENCE = """<biblStruct xml:id="b{0}"><analytic><title>Sieves {0}</title><author><persName>
<surname>Li</surname></persName></author></analytic><monogr><date when="2001"/></monogr>
</biblStruct>"""
TEI = f"""<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc>
<titleStmt><title>Sorting Pebbles</title></titleStmt><date when="2020-01-02"/><sourceDesc><author>
<persName><forename>Ann</forename><surname>Moss</surname></persName></author></sourceDesc></fileDesc>
<abstract><p>We sort.</p></abstract></teiHeader><text><body><div><head>Method</head>
<p>Algorithm 1 is old <ref type="bibr" target="#b1">[1–3]</ref>.</p></div>
<figure><head>Algorithm 1</head><figDesc>Sieve<lb/>for p do<lb/>  shake p</figDesc></figure></body>
<back><listBibl>{"".join(map(TEI_REFERENCE.format, "123"))}</listBibl></back></text></TEI>"""
ABOUT = {"title": "Sorting Pebbles", "authors": [{"first": "Ann", "last": "Moss"}], "year": 2020}
PARSE = {
    "abstract": [{"text": "We sort."}],
    "body_text": [
        {
            "text": "Algorithm 1 is old [1–3].",
            "section": "Method",
            "cite_spans": [{"start": 19, "end": 24, "ref_id": "B1"}, {"ref_id": None}],
        }
    ],
    "bib_entries": {
        f"B{n}": {"title": f"Sieves {n}", "authors": [{"last": "Li"}], "year": 2001} for n in "123"
    },
    "ref_entries": {"F0": {"text": "Algorithm 1: Sieve\nfor p do\n  shake p"}},
}


@pytest.fixture
def read(tmp_path):
    def read(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_papers(tmp_path / name)

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.nxml", JATS),
        ("a.tei.xml", TEI),
        ("a.json", json.dumps(ABOUT | {"pdf_parse": PARSE}, indent=1)),
        ("a.jsonl", f"{json.dumps(ABOUT | PARSE)}\n" * 2),
    ],
    ids=["jats", "tei", "doc2json", "s2orc"],
)
def test_every_format_gives_the_same_paper(read, name, text):
    (paper, *_), rejects = read(name, text)
    assert (paper.title, paper.authors, paper.year) == ("Sorting Pebbles", ["Ann Moss"], 2020)
    assert (paper.abstract, paper.record, rejects) == ("We sort.", None, [])
    found = annotate(paper)
    assert [(r["title"], r["surnames"], r["year"]) for r in found.references] == [
        (f"Sieves {n}", ["Li"], 2001) for n in "123"
    ]
    assert [(m["reference"], m["bracket"], m["section"]) for m in found.marks] == [
        (n, 0, "Method") for n in range(3)
    ]
    assert [(a["label"], a["caption"], a["body"], a["mentions"]) for a in found.algorithms] == [
        ("Algorithm 1", "Sieve", "for p do\n  shake p", ["Algorithm 1 is old [1–3]."])
    ]


def test_xml_opens_no_other_file(read, tmp_path):
    other = tmp_path / "other.txt"
    other.write_text("private")
    doctype = f'[<!ENTITY x SYSTEM "{other.as_uri()}">]'
    text = JATS.replace('SYSTEM "absent.dtd"', doctype).replace("&ndash;", "&x;")
    assert read("a.xml", text)[0][0].paragraphs[1].text == "Algorithm 1 is old [1&x;3]."


def test_entities_do_not_multiply(read):
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(InputError, match="entities would multiply"):
        read("a.xml", f'<!DOCTYPE TEI [<!ENTITY e0 "pebble">{levels}]><TEI>&e9;</TEI>')


def test_records(read):
    first = {
        "id": 7,
        "title": "Pebbles",
        "abstract": "We sort.",
        "authors": "Moss, A.; Li, B.",
        "year": "1960",
        "keywords": "sorting, pebbles",
        "links": [8, "8", 7, "Bo Li. Sieves. 1950."],
        "cocited": {"8": 2, "7": 1},
    }
    lines = [
        json.dumps(first),
        "",
        '{"title": "Sand", "cocited": [7, 7, 9]}',
        "{",
        '{"id": 1}',
        "3",
    ]
    papers, rejects = read("a.jsonl", "\n".join(lines))
    assert [paper.entry["line"] for paper in papers][:1] == [1]
    assert [replace(paper, entry=None) for paper in papers] == [
        Paper(
            title="Pebbles",
            authors=["Moss, A.", "Li, B."],
            year=1960,
            abstract="We sort.",
            keywords=["sorting", "pebbles"],
            paragraphs=[Paragraph("We sort.", "Abstract")],
            references=[Reference("", record="8"), Reference("Bo Li. Sieves. 1950.")],
            record="7",
            cocited={"8": 2.0},
        ),
        Paper(title="Sand", cocited={"7": 2.0, "9": 1.0}),
    ]
    assert [line for line, _ in rejects] == [4, 5, 6]
    assert rejects[1][1].startswith("the entry has no title, and no DOI")


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.xml", "<article>", "not well-formed XML"),
        ("a.xml", "<html/>", "neither a TEI document nor a JATS article"),
        ("a.json", '{\n"title":', "not valid JSON"),
        ("a.json", "[]", "no records"),
        ("a.json", '{"title": "A", "cocited": {"1": -1}}', "must be a number"),
        ("a.json", '{"body_text": [], "bib_entries": 3}', "not laid out as in S2ORC"),
        ("a.doc", "text", "does not end in"),
    ],
)
def test_reasons_name_no_path(read, name, text, reason):
    with pytest.raises(InputError, match=reason) as error:
        read(name, text)
    assert name not in str(error.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"^cannot be read"):
        read_papers(tmp_path / "a.md")


KEYS = st.sampled_from([*ABOUT, *PARSE, "pdf_parse", "text", "cite_spans", "cites", "cocited"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=4), min_size=2, max_size=4))
def test_each_line_is_a_paper_or_a_reject(tmp_path_factory, records):
    path = tmp_path_factory.mktemp("records") / "a.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    papers, rejects = read_papers(path)
    assert len(papers) + len(rejects) == len(records)


@pytest.mark.parametrize(
    ("file", "references", "cited", "algorithms"),
    [
        ("jats/journal.pone.0117688.xml", 43, 43, 5),
        ("jats/journal.pcbi.1002484.xml", 76, 76, 0),
        ("jats/elife-14093-v1.xml", 68, 63, 0),
        ("tei/N18-3011.tei.xml", 27, 18, 0),
        ("tei/2020.acl-main.207.tei.xml", 57, 40, 0),
        ("s2orc/doc2json-N18-3011.json", 27, 18, 0),
        ("s2orc/18980463.json", 60, 51, 0),
    ],
)
def test_real_files(shared_data, file, references, cited, algorithms):
    (paper,), _ = read_papers(shared_data / "formats" / file)
    found = annotate(paper)
    assert sum(bool(row["title"]) for row in found.references) == references
    assert len({row["reference"] for row in found.marks}) == cited
    assert [row["label"] for row in found.algorithms if row["mentions"] and row["body"]] == [
        f"Algorithm {n + 1}" for n in range(algorithms)
    ]
