import hashlib
from dataclasses import replace

import pytest

from uniz_pipeline.errors import UniZError
from uniz_pipeline.project import examples
from uniz_pipeline.project.demo import write_demo
from uniz_pipeline.project.loading import load_project


@pytest.fixture
def source(tmp_path, monkeypatch):
    (tmp_path / "conf.txt").write_bytes(b"1\tKDD\n")
    sha256 = {"conf.txt": hashlib.sha256(b"1\tKDD\n").hexdigest()}
    local = replace(examples.EXAMPLES["dblp"], url=tmp_path.as_uri(), sha256=sha256)
    monkeypatch.setitem(examples.EXAMPLES, "dblp", local)
    return tmp_path


def test_a_download_shows_its_terms(source):
    said = []
    examples.start_project(source / "new", "dblp", None, said.append)
    assert "research" in said[0]
    assert (source / "new/conf.txt").read_text() == "1\tKDD\n"
    assert load_project(source / "new").names() == ["dblp"]


def test_a_wrong_checksum_writes_nothing(source):
    (source / "conf.txt").write_text("changed")
    with pytest.raises(UniZError, match="checksum"):
        examples.start_project(source / "new", "dblp", None, print)
    assert not (source / "new").exists()


def test_nothing_of_the_user_s_is_replaced(tmp_path):
    (tmp_path / "papers.csv").write_text("mine")
    with pytest.raises(UniZError, match="would be lost"):
        write_demo(tmp_path)
    examples.start_project(tmp_path, None, None, print)
    assert load_project(tmp_path).names() == ["my_graph"]
    with pytest.raises(UniZError, match="another project"):
        write_demo(tmp_path)
    with pytest.raises(UniZError, match="a project already"):
        examples.start_project(tmp_path, None, None, print)
