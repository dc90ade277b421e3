"""Inputs that are built to exhaust a reader, read in a child whose memory and time are capped."""

import gzip
import io
import json
import os
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from uniz_pipeline.errors import UniZError
from uniz_pipeline.graphs.bibliographies import read_bibliography
from uniz_pipeline.logs.readers import LogLayout, read_log
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.tables.read import read_edges, read_matrix

resource = pytest.importorskip("resource")

MIB = 2**20
MANY = 100_000


def workbook(old, new):
    sound, edited = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(sound) as book:
        book.add_worksheet().write_row("A1", ["a", "b"])
    with zipfile.ZipFile(sound) as source, zipfile.ZipFile(edited, "w", zipfile.ZIP_DEFLATED) as to:
        for name in source.namelist():
            to.writestr(name, source.read(name).replace(old, new))
    return edited.getvalue()


def xml(title, entities=""):
    return f'<!DOCTYPE dblp [{entities}]><dblp><article key="a">{title}</article></dblp>'


LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 9}">' for n in range(12))
ALIASES = "graphs:\n- &a0 {x: 1}\n" + "".join(
    f"- &a{n + 1} {{<<: [{f'*a{n},' * 9}]}}\n" for n in range(12)
)
# For each: the reader, the file's content or size, and what the message or the rejects must say.
BOMBS = {
    "huge file": ("edges", lambda: 4097 * MIB, "Split it"),
    "gzip": ("edges", lambda: gzip.compress(b"1,2\n" * (MIB // 4)) * 5000, "200 times"),
    "long line": ("log", lambda: gzip.compress(b"a" * MIB) * 66, "64 MiB"),
    "columns": ("edges", lambda: ("a," * MANY + "\n") * 5, "50,000 columns"),
    "open quotes": ("edges", lambda: 'a,"b\n' + "c,d\n" * MANY + 'e,f"', "rejects:"),
    "xlsx": ("edges", lambda: workbook(b"</sst>", b" " * 130 * MIB), "200 times"),
    "far cell": ("edges", lambda: workbook(b'r="B1"', b'r="XFD1048576"'), "200,000,000 cells"),
    "text count": ("edges", lambda: workbook(b'Count="2"', b'Count="99999999999"'), "damaged"),
    "nested json": ("edges", lambda: '{"a": 1, "b": 2}\n' + "[" * MANY, "recursion limit"),
    "json keys": ("matrix", lambda: "".join(f'{{"{n}": 1}}\n' for n in range(20_000)), "keys"),
    "long query": ("log", lambda: "1\ta" + "\u0315\u0300" * MANY + "\tp\n", "query has over"),
    "long page": ("log", lambda: "1\tq\t/" + "eyj-" * MANY, "page has over"),
    "wrapped secrets": (
        "log",
        lambda: "1\tq\tx=" + "/(s" * 2300 + "/(s(a))" + "(a))" * 2300,
        "rejects:",
    ),
    "nested ubi": ("ubi", lambda: "[" * MANY, "recursion limit"),
    "entities": ("dblp", lambda: xml("&e12;", LAUGHS), "amplification"),
    "nested xml": ("dblp", lambda: xml("<i>" * MANY), "depth"),
    "long record": ("dblp", lambda: xml(f"<i>{'a' * 1000}</i>\n" * 18_000), "16 MiB"),
    "endless openalex": ("openalex", lambda: "[" * MANY, "the list does not end"),
    "nested openalex": ("openalex", lambda: '[{"a": ' + "[" * MANY, "too deep"),
    "long abstract": ("aminer", lambda: "#*t\n#index1\n#!" + f"{'a' * 60}\n" * MANY, "rejects:"),
    "long number": ("aminer", lambda: f"#*&#{'9' * 5000};\n#index1", "rejects:"),
    "huge project": ("project", lambda: 2 * MIB, "1 MiB"),
    "aliases": ("project", lambda: ALIASES, "aliases"),
    "nested project": ("project", lambda: "- " * 5000, "nested"),
}


def read(reader, path):
    """The reasons for the rejects."""
    root = path.parent
    if reader == "project":
        return load_project(root)
    if reader in ("log", "ubi"):
        layout = LogLayout(
            {"user": 1, "query": 2, "page": 3}, "ubi" if reader == "ubi" else "table"
        )
        results = list(read_log(path, layout, root=root))
    elif reader in ("edges", "matrix"):
        results = [(read_edges if reader == "edges" else read_matrix)([path], root=root)]
    else:
        results = [read_bibliography([path], root=root, format=reader)]
    return [reason for result in results for reason in result.rejects["reason"]]


def read_every_bomb(folder):
    for kind, most in [("DATA", 3072 * MIB), ("CPU", 60), ("CORE", 0)]:
        resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (most, most))
    for name, (reader, make, _) in BOMBS.items():
        path, content = folder / ("uniz.yaml" if reader == "project" else "data"), make()
        with path.open("wb") as file:
            if isinstance(content, int):
                file.truncate(content)
            else:
                file.write(content.encode() if isinstance(content, str) else content)
        start = time.process_time()
        try:
            outcome = f"rejects: {read(reader, path)}"
        except UniZError as error:
            outcome = str(error)
        print(json.dumps([name, outcome, time.process_time() - start]), flush=True)
        path.unlink()


def test_every_bomb_is_refused_or_read_quickly(tmp_path):
    # One child reads them all, since starting it takes longer than most of them.
    command = [sys.executable, __file__, tmp_path]
    threads = {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}  # their stacks count too
    child = subprocess.run(
        command, capture_output=True, text=True, timeout=300, env=os.environ | threads
    )
    results = [json.loads(line) for line in child.stdout.splitlines()]
    assert child.returncode == 0, (list(BOMBS)[len(results) :][:1], child.stderr[-2000:])
    assert [r for r in results if BOMBS[r[0]][2] not in r[1] or r[2] > 5] == []


if __name__ == "__main__":
    read_every_bomb(Path(sys.argv[1]))
