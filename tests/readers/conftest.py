import pytest

from uniz_pipeline.tables.notes import noting_to
from uniz_pipeline.tables.read import read_edges


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file in the test's folder, and return it as a list of files."""

    def write_file(content, name="data.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [path]

    return write_file


@pytest.fixture
def edges(tmp_path, write):
    """Read content as edges: (reader, writer, weight, line) rows, and rejects by line."""

    def read(content, **settings):
        table = read_edges(write(content), root=tmp_path, **settings)
        return table.rows.drop("file").rows(), dict(table.rejects.drop("file").rows())

    return read


@pytest.fixture
def notes():
    """The notes that readers make during the test."""
    said = []
    with noting_to(said.append):
        yield said
