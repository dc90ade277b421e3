import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file in the test's folder, and return it as a list of files."""

    def write_file(content, name="data.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [path]

    return write_file
