"""A file beyond a limit is refused at once, and XML reaches nothing outside itself."""

import gzip
import socket
import subprocess
import sys

import pytest
from documents.fuzz_seeds import JATS, TEI
from sheets import Document

from uniz_pipeline.libraries.readers.read_papers import MAX_MIB, read_papers

CAPPED = """
import json, pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.read_papers import read_papers
for path in sys.argv[1:]:
    try:
        print("read:", read_papers(pathlib.Path(path))[1])
    except InputError as error:
        print(error)
"""
LAUGHS = '<!ENTITY e0 "pebble">' + "".join(
    f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9)
)
WIDE = f'<!ENTITY e "{"x" * 50_000}">'
BEYOND = {
    "deep.xml": ("<TEI>" + "<p>" * 100_000, "nest over 256 deep"),
    "laughs.xml": (f"<!DOCTYPE TEI [{LAUGHS}]><TEI>&e9;</TEI>", "entit"),
    "attribute.xml": (f'<!DOCTYPE TEI [{LAUGHS}]><TEI n="&e9;"/>', "entit"),
    "wide.xml": (f'<!DOCTYPE TEI [{WIDE}]><TEI n="{"&e;" * 50_000}"/>', "entit"),
    "deep.json": ("[" * 1_000_000, "nest too deeply"),
    "deep.jsonl": ('{"title": "A"}\n' + '{"a":' * 100_000, "read: [(2, 'its lists and objects"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps the child's memory")
def test_refusals_fit_in_little_memory_and_time(tmp_path):
    reasons = {name: reason for name, (_, reason) in BEYOND.items()}
    for name, (text, _) in BEYOND.items():
        (tmp_path / name).write_text(text)
    for suffix, size in MAX_MIB.items():
        with (tmp_path / f"large{suffix}").open("wb") as file:
            file.truncate(size * 2**20 + 1)
        reasons[f"large{suffix}"] = f"over {size} MiB"
    (tmp_path / "packed.md").write_bytes(gzip.compress(b"sand\n" * 2**20) * 1000)
    reasons["packed.md"] = "over 16 MiB"
    document = Document(tmp_path / "long.pdf")
    for _ in range(5000):
        document.page()
    reasons[document.write().name] = "the limit is 500"
    command = [sys.executable, "-c", CAPPED, *(str(tmp_path / name) for name in reasons)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    for reason, given in zip(reasons.values(), done.stdout.splitlines(), strict=True):
        assert reason in given


@pytest.mark.skipif(sys.platform != "linux", reason="only there is memory capped")
def test_a_parser_that_wants_too_much_memory_gives_a_reject():
    script = (
        "from uniz_pipeline.libraries.extraction import parser_process as worker\n"
        "worker.read_papers = lambda _: bytes(worker.MAX_GIB * 2**30)\n"
        "worker.main()"
    )
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, input=b'["a.md", 60]\n', capture_output=True, check=True)
    assert b"it needs over 4 GiB of memory" in done.stdout


@pytest.mark.parametrize("tags", [["sec"], ["p", "fig"], ["p", "list"], ["sup"], ["div"]])
@pytest.mark.parametrize("text", [JATS, TEI], ids=["jats", "tei"])
def test_nesting_just_under_the_limit_is_read(tmp_path, text, tags):
    tags = tags * (250 // len(tags))
    deep = "".join([*(f"<{tag}>" for tag in tags), "sand", *(f"</{tag}>" for tag in tags[::-1])])
    box = f"<fig><label>Algorithm 7</label>{deep}</fig>"
    (tmp_path / "a.xml").write_text(text.replace("<body>", f"<body>{deep}{box}"), "utf-8")
    assert read_papers(tmp_path / "a.xml")[0][0].title == "Sorting Pebbles"


@pytest.mark.parametrize(
    ("doctype", "inside"),
    [
        ('SYSTEM "{}"', "&x;"),
        ('[<!ENTITY x SYSTEM "{}">]', "&x;"),
        ('[<!ENTITY % p SYSTEM "{}"> %p;]', "&x;"),
        ("", '<include xmlns="http://www.w3.org/2001/XInclude" href="{}" parse="text"/>'),
    ],
)
def test_xml_opens_no_file_or_address(tmp_path, doctype, inside):
    other, path = tmp_path / "other.dtd", tmp_path / "a.xml"
    other.write_text("<private")  # not well-formed, so a parser that opened it would fail
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        for address in (other.as_uri(), f"http://127.0.0.1:{listener.getsockname()[1]}/a.dtd"):
            text = f"<!DOCTYPE TEI {doctype}><TEI><text><p>Sand {inside}</p></text></TEI>"
            path.write_text(text.format(address))
            assert read_papers(path)[0][0].paragraphs[0].text in ("Sand", "Sand &x;")
        with pytest.raises(BlockingIOError):
            listener.accept()
