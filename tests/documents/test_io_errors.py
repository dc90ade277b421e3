"""An I/O error while a paper is read is not cached as that paper's reject."""

import errno
import gzip
import os
from pathlib import Path

import pytest
from projects import build, write_settings

from uniz_pipeline import open_project
from uniz_pipeline.libraries import parsed_papers
from uniz_pipeline.libraries.extraction.parser_process import parse


def break_reading(monkeypatch, broken, code):
    real_open = Path.open

    def failing_open(path, *args, **kwargs):
        if path.name == broken:
            raise OSError(code, os.strerror(code))
        return real_open(path, *args, **kwargs)

    monkeypatch.setattr(Path, "open", failing_open)


@pytest.mark.parametrize("code", [errno.EIO, errno.ESTALE, errno.EMFILE])
@pytest.mark.parametrize("name", ["paper.pdf", "paper.md"])
def test_a_failed_read_is_to_be_tried_again(tmp_path, monkeypatch, name, code):
    (tmp_path / name).write_text("Some text")
    break_reading(monkeypatch, name, code)
    result = parse(tmp_path / name)
    assert result["retry"]
    assert len(result["rejects"]) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [("paper.pdf", b"%PDF-1.4"), ("paper.md", gzip.compress(b"Some text")[:-8] + bytes(8))],
)
def test_damaged_content_is_not_tried_again(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    result = parse(tmp_path / name)
    assert "damaged" in result["rejects"][0][1]
    assert not result["retry"]


def test_the_next_run_reads_the_paper(tmp_path, monkeypatch):
    for name in ("sound", "unlucky"):
        (tmp_path / f"{name}.md").write_text(f"# A paper that is {name}\n\nIts text.\n")
    write_settings(tmp_path, {"libraries": {"ml": {"documents": "*.md"}}})

    def parse_on_a_failing_disk(paths, *_):
        with monkeypatch.context() as patch:
            break_reading(patch, "unlucky.md", errno.EIO)
            return [parse(path) for path in paths]

    with monkeypatch.context() as patch:
        patch.setattr(parsed_papers, "parse_files", parse_on_a_failing_disk)
        build(tmp_path, until="documents")
    assert open_project(tmp_path).sql("SELECT file FROM ml.rejects") == [{"file": "unlucky.md"}]
    build(tmp_path, until="documents")
    assert open_project(tmp_path).sql("FROM ml.rejects") == []
