import pytest
from sheets import Document


@pytest.fixture
def pdf(tmp_path):
    return Document(tmp_path / "secret name.pdf")
