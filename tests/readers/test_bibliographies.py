import gzip
import json
import select
import socket
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from uniz_pipeline.errors import InputError
from uniz_pipeline.graphs.bibliographies import json_stream, read_bibliography, spill
from uniz_pipeline.tables import streams

DTD = '<!ENTITY ouml "&#246;">'
DBLP = """<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE dblp SYSTEM "dblp.dtd">
<dblp>
<article key="j/1"><author>Egon B&ouml;rger</author><author>José</author>
<title>On <i>k</i>-means &amp; H<sub>2</sub>O.</title><year>2001</year><journal>TODS</journal>
<cite>c/2</cite><cite>...</cite></article>
<www key="homepages/1"><author>Nobody</author><title>Home Page</title></www>
<inproceedings key="c/2"><author>José</author><title>Two</title><year>1999</year>
<booktitle>SIGMOD Conference (2)</booktitle></inproceedings>
<article key="j/1"><title>Again</title></article>
<article><title>No key</title></article>
</dblp>
"""


@pytest.fixture
def read(tmp_path, write):
    def read_content(content, format, **settings):
        return read_bibliography(write(content), root=tmp_path, format=format, **settings)

    return read_content


@pytest.fixture
def dblp(read, write):
    write(DTD, "dblp.dtd")
    return lambda text=DBLP, **settings: read(text.encode("latin-1"), "dblp", **settings)


def test_dblp(dblp):
    counts = []
    result = dblp(progress=counts.append)
    assert result.papers.drop("text").rows() == [
        ("c/2", "Two", 1999),
        ("j/1", "On k-means & H2O.", 2001),
    ]
    assert result.authors["name"].to_list() == ["Egon Börger", "José"]
    assert result.paper_authors.rows() == [("c/2", "José"), ("j/1", "Egon Börger"), ("j/1", "José")]
    assert result.paper_venues.rows() == [("c/2", "SIGMOD Conference"), ("j/1", "TODS")]
    assert result.citations.rows() == [("j/1", "c/2")]
    assert result.rejects.rows() == [("data.txt", 11, "the record has no id")]
    assert counts == [4]


@pytest.mark.parametrize("place", ["<dblp>\n", "</inproceedings>\n"], ids=["before", "after"])
def test_dblp_aliases(dblp, monkeypatch, place):
    monkeypatch.setattr(spill, "BATCH", 2)
    people = """<www key="homepages/2"><author>J. Ruiz</author><author>José</author></www>
    <www key="www/site"><author>Webmaster</author><author>Egon B&ouml;rger</author></www>"""
    text = DBLP.replace(place, place + people).replace(
        "José</author><title>Two", "J. Ruiz</author><title>Two"
    )
    result = dblp(text)
    assert result.authors.rows() == [("Egon Börger",) * 2, ("J. Ruiz",) * 2]
    assert result.paper_authors.filter(author_id="J. Ruiz")["paper_id"].to_list() == ["c/2", "j/1"]


def test_gzipped_dblp(dblp, read):
    assert read(gzip.compress(DBLP.encode("latin-1")), "dblp").papers.equals(dblp().papers)


@pytest.mark.parametrize("settings", [{"venues": ["tods"]}, {"years": (2001, None)}])
def test_filters(dblp, settings):
    result = dblp(**settings)
    assert result.papers["paper_id"].to_list() == ["j/1"]
    assert result.venues.rows() == [("TODS", "TODS")]
    assert result.citations.is_empty()


def test_filters_that_match_nothing(dblp):
    with pytest.raises(InputError, match="Did you mean 'SIGMOD Conference'"):
        dblp(venues=["TODS", "sigmod"])
    with pytest.raises(InputError, match=r"`years`.*1999 to 2001"):
        dblp(years=(None, 1990))


def test_missing_dtd(read):
    with pytest.raises(InputError, match=r"line 4.*Put dblp\.dtd"):
        read(DBLP.encode("latin-1"), "dblp")


def test_dblp_cut_short(dblp):
    with pytest.raises(InputError, match="whole"):
        dblp(DBLP[:-20])


@pytest.mark.parametrize("encoding", ["latin_1", "utf-8-sig", "utf-16", "utf_16_le", "cp1252"])
def test_encoding_overrides_the_declaration(dblp, read, encoding):
    assert read(DBLP.encode(encoding), "dblp", encoding=encoding).authors.equals(dblp().authors)


def test_unknown_encoding(dblp):
    with pytest.raises(InputError, match="`encoding: klingon`"):
        dblp(encoding="klingon")


@pytest.fixture
def address():
    """That of a listener on this machine, which nothing may call."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}"
        assert select.select([server], [], [], 0)[0] == []


@pytest.mark.parametrize(
    "declaration", ['<!ENTITY x SYSTEM "{}">', '<!ENTITY % p SYSTEM "{}"> %p; <!ENTITY x "y">']
)
def test_only_the_dtd_is_opened(dblp, write, address, declaration):
    (other,) = write("private", "other.txt")
    text = DBLP.replace("Two", "&x;")
    for target in (other.as_uri(), other.name, f"{address}/other.dtd"):
        outside = declaration.format(target)
        write(DTD, "dblp.dtd")
        with pytest.raises(InputError, match="Only the DTD"):
            dblp(text.replace('"dblp.dtd"', f'"dblp.dtd" [{outside}]'))
        write(DTD + outside, "dblp.dtd")
        with pytest.raises(InputError, match="Only the DTD"):
            dblp(text)


def test_no_address_is_called(dblp, address):
    include = f'<include xmlns="http://www.w3.org/2001/XInclude" href="{address}/a"/>'
    text = DBLP.replace("dblp.dtd", f"{address}/dblp.dtd").replace("Two", f"Two{include}")
    assert dblp(text).papers.equals(dblp().papers)


def test_dtd_is_taken_from_beside_the_file_whatever_its_path(dblp, write):
    (other,) = write('<!ENTITY ouml "X">', "elsewhere/dblp.dtd")
    assert dblp(DBLP.replace("dblp.dtd", other.as_uri())).authors["name"][0] == "Egon Börger"


WORKS = [
    {
        "id": "https://openalex.org/W1",
        "title": "<i>Café</i> &amp; tea",
        "publication_year": 2020,
        "abstract_inverted_index": {"be": [1, 3], "to": [0, 2]},
        "authorships": [{"author": {"id": "https://openalex.org/A1", "display_name": "Ann"}}],
        "primary_location": {"source": {"id": "https://openalex.org/S1", "display_name": "Nature"}},
        "referenced_works": ["https://openalex.org/W2", "https://openalex.org/W9"],
    },
    {"id": "https://openalex.org/W2", "title": None, "primary_location": None},
]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"meta": {}, "results": WORKS}),
        json.dumps({"meta": {}, "results": WORKS}, indent=2).encode("utf-16"),
        json.dumps(WORKS, indent=0),
        gzip.compress("\n".join(map(json.dumps, WORKS * 2)).encode()),
    ],
    ids=["page", "indented page", "list", "snapshot"],
)
def test_openalex(read, content):
    result = read(content, "openalex")
    assert result.papers.rows() == [
        ("W1", "Café & tea", 2020, "Café & tea to be to be"),
        ("W2", "", None, ""),
    ]
    assert (result.authors.rows(), result.venues.rows()) == ([("A1", "Ann")], [("S1", "Nature")])
    assert result.citations.rows() == [("W1", "W2")]


def lines(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("order", [1, -1])
def test_the_newest_version_of_a_work_decides(read, monkeypatch, order):
    monkeypatch.setattr(spill, "BATCH", 1)
    versions = [
        ("W1", "Old", 2020, "2025-01-01"),
        ("W1", "New", 2020, "2025-01-01T09:00:00"),
        ("W2", "Moved out", 2020, "2025-01-01"),
        ("W2", "Moved out", 1990, "2026-01-01"),
        ("W3", "Moved in", 1990, "2025-01-01"),
        ("W3", "Moved in", 2020, "2026-01-01"),
    ]
    keys = ("id", "title", "publication_year", "updated_date")
    text = lines(*(dict(zip(keys, each, strict=True)) for each in versions[::order]))
    papers = read(text, "openalex", years=(2000, None)).papers
    assert papers.select("paper_id", "title").rows() == [("W1", "New"), ("W3", "Moved in")]


def test_a_snapshot_with_its_manifest_and_deletions(tmp_path, write):
    files = [
        *write(lines({"id": "W1", "title": "Old"}, {"id": "W2"}), "updated_date=2025-01-01/part"),
        *write(lines({"id": "W1", "title": "New"}), "updated_date=2026-01-01/part"),
        *write("work_id,deleted_date\nhttps://openalex.org/W2,2026-08-14\n", "deleted_ids.csv"),
        *write('{"files": []}', "manifest.json"),
    ]
    result = read_bibliography(files, root=tmp_path, format="openalex")
    assert (result.papers.select("paper_id", "title").rows(), result.rejects.height) == (
        [("W1", "New")],
        0,
    )


def test_openalex_authors_and_sources_that_have_only_a_name(read):
    def work(key, author, written, source):
        authorship = {"author": {"id": author, "display_name": "Deleted Author"}}
        return {
            "id": key,
            "authorships": [authorship | {"raw_author_name": written}],
            "primary_location": {"source": None, "raw_source_name": source},
        }

    others = [
        work("W2", "https://openalex.org/A9999999999", "Bo", "Nature"),
        work("W3", "https://openalex.org/A9999999999", "Cy", "Pebble Days"),
        work("W4", "https://openalex.org/A5317838346", None, None),
    ]
    result = read(lines(WORKS[0], *others), "openalex")
    assert result.paper_authors.rows() == [("W1", "A1"), ("W2", "Bo"), ("W3", "Cy")]
    assert result.paper_venues.rows() == [("W1", "S1"), ("W2", "S1"), ("W3", "Pebble Days")]


@pytest.mark.parametrize("as_map", [False, True])
def test_openalex_parquet(tmp_path, read, as_map):
    index = WORKS[0]["abstract_inverted_index"]
    table = pa.Table.from_pylist(WORKS).drop_columns("abstract_inverted_index")
    abstracts = pa.array([json.dumps(index), None])
    if as_map:
        abstracts = pa.array([index, None], pa.map_(pa.string(), pa.list_(pa.int32())))
    table = table.append_column("abstract_inverted_index", abstracts)
    table = table.append_column("updated_date", pa.array([datetime(2026, 6, 1)] * 2))
    pq.write_table(table, tmp_path / "part.parquet")
    data = (tmp_path / "part.parquet").read_bytes()
    result, expected = read(data, "openalex"), read(lines(*WORKS), "openalex")
    assert all(table.equals(getattr(expected, name)) for name, table in vars(result).items())
    with pytest.raises(InputError, match="not whole Parquet"):
        read(data[:-20], "openalex")


def aminer_papers(key="id"):
    index = {"IndexLength": 2, "InvertedIndex": {"sort": [1], "We": [0]}}
    return [
        {key: 1, "title": "Café ]", "year": 2001, "indexed_abstract": index, "references": [2]}
        | {"authors": [{key: 7, "name": "Ann"}, {key: "", "name": "Bo"}]}
        | {"venue": {"raw": "KDD", key: 5}},
        {key: "2", "title": "Two", "abstract": "Sand", "authors": ["Bo"], "venue": "KDD"},
    ]


@pytest.mark.parametrize(
    "text",
    [
        lines(*aminer_papers()),
        "[\n" + lines(*aminer_papers()).replace("\n", "\n,") + "\n]",
        json.dumps(aminer_papers("_id"), indent=4).replace("2001", "NumberInt(2001)"),
        json.dumps(aminer_papers()),
    ],
    ids=["10 and 11", "12", "13", "14"],
)
def test_aminer_json(read, monkeypatch, text):
    monkeypatch.setattr(streams, "MIB", 50)
    result = read(text, "aminer")
    assert result.papers.rows() == [
        ("1", "Café ]", 2001, "Café ] We sort"),
        ("2", "Two", None, "Two Sand"),
    ]
    assert result.paper_authors.rows() == [("1", "7"), ("1", "Bo"), ("2", "Bo")]
    assert (result.venues.rows(), result.citations.rows()) == ([("KDD", "KDD")], [("1", "2")])


def test_a_list_is_read_as_it_comes(write, monkeypatch):
    monkeypatch.setattr(streams, "MIB", 64)
    (path,) = write("[\n" + '{"id":\n1},\n' * 100 + '{"id" 2}]')
    records = json_stream.read_records(path, None)
    assert [next(records)[0] for _ in range(100)] == list(range(2, 202, 2))
    with pytest.raises(InputError, match="line 202"):
        next(records)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_on_one_line_has_no_limit(read, monkeypatch, encoding):
    monkeypatch.setattr(streams, "MAX_LINE_BYTES", 2**20 + 1)
    papers = [{"id": n, "title": "Café, tea " * 300} for n in range(500)]
    data = gzip.compress(json.dumps(papers, ensure_ascii=False).encode(encoding))
    assert read(data, "aminer").papers["title"].str.len_chars().to_list() == [2999] * 500


@pytest.mark.parametrize("cut", [1, 9])
def test_a_list_cut_short(read, cut):
    with pytest.raises(InputError, match="not whole JSON"):
        read(json.dumps(aminer_papers())[:-cut], "aminer")


@pytest.mark.parametrize(
    ("right", "text"),
    [
        ("dblp", DBLP),
        ("openalex", lines(*WORKS)),
        ("aminer", json.dumps(aminer_papers())),
        ("aminer", "#*Two\n#index2"),
    ],
    ids=["dblp", "openalex", "aminer JSON", "aminer tags"],
)
def test_a_wrong_format_names_the_right_one(read, right, text):
    for wrong in {"dblp", "openalex", "aminer"} - {right}:
        with pytest.raises(InputError, match=f"Set `format: {right}`"):
            read(text, wrong)


def test_openalex_page_cut_short(read):
    with pytest.raises(InputError, match="not whole JSON"):
        read(json.dumps({"results": WORKS})[:-9], "openalex")


def test_openalex_rejects(read):
    result = read('{"id": "W3\n{"id": "W1"}\n{"id": "A1"}\n{"id": "W2", "title": 5}', "openalex")
    assert result.papers["paper_id"].to_list() == ["W1"]
    assert result.rejects["line"].to_list() == [1, 3, 4]


@pytest.mark.parametrize(
    "text",
    [
        "2\n#*Café\n#@A, Jr.,B\n#t2001\n#cKDD\n#index1\n#%2\n#!Long\ntext\n \n#*Two\n#index2\n#% ",
        "#index 1\n#* Café\n#@ A, Jr.;B\n#t 2001\n#c KDD\n#% 2\n#! Long text\n#index 2\n#* Two",
        "#*Café\n#@A, Jr.,B\n#year2001\n#confKDD\n#citation3\n#index1\n#%2\n#!Long text\n\n"
        "#*Two\n#index2",
    ],
)
def test_aminer_releases(read, text):
    result = read(text, "aminer")
    assert result.papers.rows() == [
        ("1", "Café", 2001, "Café Long text"),
        ("2", "Two", None, "Two"),
    ]
    assert result.paper_authors.rows() == [("1", "A, Jr."), ("1", "B")]
    assert (result.paper_venues.rows(), result.citations.rows()) == ([("1", "KDD")], [("1", "2")])
    assert result.rejects.is_empty()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_blocks_may_end_inside_a_character(read, monkeypatch, encoding):
    monkeypatch.setattr(streams, "MIB", 256)
    text = "".join(f"#*机器学习与数据库\r\n#index{n}\r\n\r\n" for n in range(100))
    titles = read(text.encode(encoding), "aminer").papers["title"]
    assert titles.to_list() == ["机器学习与数据库"] * 100


@pytest.mark.parametrize("format", ["dblp", "openalex", "aminer"])
@pytest.mark.parametrize("text", ["", "a,b\n"])
def test_wrong_format(read, format, text):
    with pytest.raises(InputError, match=r"data.txt: .*`format`"):
        read(text, format)


@pytest.mark.parametrize(
    ("format", "pattern", "papers"),
    [("dblp", "dblp-xml/*.xml", 293), ("openalex", "openalex/*", 77), ("aminer", "aminer/*", 3366)],
)
def test_real_samples(shared_data, format, pattern, papers):
    files = sorted((shared_data / "formats").glob(pattern))
    result = read_bibliography(files, root=shared_data, format=format)
    assert (result.papers.height, result.rejects.height) == (papers, 0)
