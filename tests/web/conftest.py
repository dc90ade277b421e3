import shutil

import pytest
import three_sections
from fastapi.testclient import TestClient

from uniz_pipeline.web.app import create_app


@pytest.fixture(scope="session")
def built_all(tmp_path_factory):
    return three_sections.built(tmp_path_factory)


@pytest.fixture
def root(built_all, tmp_path):
    return shutil.copytree(built_all, tmp_path / "it's [a] project")


@pytest.fixture(scope="session")
def client(built_all):
    return TestClient(create_app(built_all), "http://127.0.0.1")
