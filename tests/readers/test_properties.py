"""What is written in any dialect reads back, and no bytes raise anything but `InputError`."""

import csv
import gzip
import io
import json
from contextlib import suppress
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline.errors import InputError, UniZError
from uniz_pipeline.graphs.bibliographies import read_bibliography
from uniz_pipeline.libraries.readers.corrections import read_metadata
from uniz_pipeline.logs.readers import LogLayout, read_log
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.tables.read import read_edges, read_matrix


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("it's [a] café") / "uniz.yaml"


@st.composite
def dialects(draw):
    """A function from a header and rows to the bytes of a file."""
    separator, decimal = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(".,"))
    end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]))
    titles = draw(st.sampled_from([[], [[]], [["Export, May"], []]]))
    case = draw(st.sampled_from([str.lower, str.upper, " {} ".format]))
    pack = draw(st.sampled_from([bytes, gzip.compress]))

    def save(header, rows):
        cells = [
            [f"{c:.2f}".replace(".", decimal) if isinstance(c, float) else c for c in row]
            for row in rows
        ]
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
        writer.writerows([*titles, map(case, header), *cells])
        return pack(text.getvalue().replace("\n", end).encode(encoding))

    return save


CELLS = st.lists(st.sampled_from([*'ab7 ,;\t"\n', " café "]), min_size=1, max_size=8).map("".join)
# With a tab and a line break, a cell may read as two whole rows.
CELLS = CELLS.map(str.strip).filter(lambda cell: cell and not {"\t", "\n"} <= set(cell))
IDS = st.text("abc07", min_size=1, max_size=4)
NUMBERS = st.integers(1, 10**6).map(lambda quarters: quarters / 4)
TIMES = st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1))
SPELLINGS = ["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p", "%Y%m%d%H%M%S"]


@given(dialects(), st.lists(st.tuples(CELLS, CELLS, NUMBERS), max_size=6))
def test_edges_read_back(path, save, rows):
    path.write_bytes(save(["k", "v", "n"], rows))
    table = read_edges([path], root=path.parent, columns=["k", "v"], weight="n", split="none")
    assert (table.rows.drop("file", "line").rows(), table.rejects.height) == (rows, 0)


@given(dialects(), st.lists(st.tuples(IDS, NUMBERS, NUMBERS), min_size=2, max_size=6))
def test_a_matrix_reads_back(path, save, rows):
    path.write_bytes(save(["id", "x", "y"], rows))
    table = read_matrix([path], root=path.parent)
    assert table.rows.select("id", "topics").rows() == [(key, rest) for key, *rest in rows]


@given(dialects(), st.lists(st.tuples(IDS, CELLS, TIMES), max_size=6), st.sampled_from(SPELLINGS))
def test_a_log_reads_back(path, save, rows, spelling):
    path.write_bytes(save("uqt", [(u, q, t.strftime(spelling)) for u, q, t in rows]))
    tables = read_log(path, LogLayout({"user": "u", "query": "q", "time": "t"}), root=path.parent)
    assert pl.concat(t.rows for t in tables).select("user_id", "query", "time").rows() == [
        (user, " ".join(query.split()), time.replace(microsecond=0)) for user, query, time in rows
    ]


def log_reader(*layout):
    return lambda files, root: list(read_log(files[0], LogLayout(*layout), root=root))


def bibliography_reader(format):
    return lambda files, root: read_bibliography(files, root=root, format=format)


def binary(writer):
    buffer = io.BytesIO()
    getattr(pl.DataFrame({"a": ["x", "y"], "b": [1.5, 2]}), writer)(buffer)
    return buffer.getvalue()


EVENT = {"action_name": "click", "client_id": "c", "timestamp": 1773482400, "user_query": "a"}
WORK = {"id": "W1", "title": "a", "authorships": [{"author": {"id": "A1"}}], "publication_year": 1}
# Each reader, and a sound file to damage: wholly random bytes seldom get past the first check.
READERS = {
    "edges": (lambda files, root: read_edges(files, root=root, weight=3), b'a,"b",1\nc,d,2.5\n'),
    "json": (read_edges, b'{"a": 1, "b": ["x", 2]}\n{"a": "y", "b": 3}\n'),
    "parquet": (read_edges, binary("write_parquet")),
    "xlsx": (read_edges, binary("write_excel")),
    "matrix": (read_matrix, b"id;x;y\na;0,5;1\nb;1;2\n"),
    "metadata": (lambda f, root: read_metadata(f, root=root, ids={"a": "a"}), b"file,year\na,2020"),
    "log": (
        log_reader({"time": 1, "query": 2, "page": 3, "count": 4}),
        b"14/03/2026 3:09 PM\ta\thttp://a.org/?b=%20\t2\n1773482400\tb\tc\t1\n",
    ),
    "ubi": (log_reader({}, "ubi"), f"{json.dumps(EVENT)}\n".encode() * 2),
    "dblp": (bibliography_reader("dblp"), b'<dblp><book key="a"><year>2001</year></book></dblp>'),
    "openalex": (bibliography_reader("openalex"), f"{json.dumps(WORK)}\n".encode() * 2),
    "aminer": (bibliography_reader("aminer"), b"#*a\n#@b,c\n#t2001\n#index1\n#%1\n"),
}
JUNK = st.binary(max_size=8) | st.sampled_from([bytes([c]) for c in b'\n\r\t,;"[]{}<&:-9 \0'])
DAMAGE = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), JUNK), max_size=3)


def damaged(sound, damage):
    data = bytearray(sound)
    for share, length, junk in damage:
        start = int(share * len(data))
        data[start : start + length] = junk
    return bytes(data)


@pytest.mark.parametrize("name", READERS)
@given(data=st.data())
def test_any_bytes_give_rows_or_a_message(path, name, data):
    read, sound = READERS[name]
    path.write_bytes(data.draw(DAMAGE.map(lambda d: damaged(sound, d)) | st.binary(max_size=40)))
    with suppress(InputError):
        read([path], root=path.parent)


@given(DAMAGE)
def test_any_project_file_loads_or_gives_a_message(path, damage):
    sound = b"graphs:\n  g:\n    topics: 4\n    edges:\n      e: {from: a, to: b, file: [c]}\n"
    path.write_bytes(damaged(sound, damage))
    with suppress(UniZError):
        load_project(path.parent)
