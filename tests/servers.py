"""Real servers on loopback: PostgreSQL, and MinIO for S3. A test skips if its server is missing.

conftest.py gives these fixtures to every test.
"""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from daemon import free_port

PASSWORD = "s3cret-Passw0rd"
KEY = "test-access-key"


def program(name, *folders):
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


@contextmanager
def running(command, is_ready, stop, **options):
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    ) as server:
        try:
            deadline = time.monotonic() + 60
            while not is_ready():
                assert server.poll() is None, "the server has ended"
                assert time.monotonic() < deadline, "the server does not answer"
                time.sleep(0.1)
            yield
        finally:
            server.send_signal(stop)


def execute(url, *statements):
    """Run statements in PostgreSQL, and return the rows of the last."""
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="session")
def postgres_server():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, port = Path(program("initdb", *debian)), free_port()
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        start = [initdb, "-D", "data", "-U", "uniz", "-A", "password", "--pwfile=password"]
        start += ["--no-sync", "-E", "UTF8", "--no-locale"]
        subprocess.run(start, user=user, cwd=folder, check=True, capture_output=True)
        address = ["-h", "127.0.0.1", "-p", str(port)]
        with running(
            [initdb.with_name("postgres"), "-D", "data", "-F", "-k", "", *address],
            lambda: not subprocess.call([initdb.with_name("pg_isready"), "-q", *address]),
            stop=3,  # SIGQUIT, which waits for no client
            user=user,
            cwd=folder,
        ):
            yield f"postgresql://uniz:{PASSWORD}@127.0.0.1:{port}"


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty database."""
    name = f"test_{uuid.uuid4().hex}"
    execute(f"{postgres_server}/postgres", f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    minio = program("minio", Path(__file__).parents[1] / ".tools" / "servers" / "bin")
    folder, port = tmp_path_factory.mktemp("minio"), free_port()
    settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": PASSWORD, "HOME": str(folder)}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}

    def is_ready():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(b"GET /minio/health/cluster HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
            return b" 200 " in connection.recv(64)

    command = [minio, "server", "--address", f"127.0.0.1:{port}", folder / "data"]
    with running(command, is_ready, stop=9, env=os.environ | settings):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """An empty bucket as a folder of fsspec's, with the environment that leads to it."""
    import s3fs
    from fsspec.implementations.dirfs import DirFileSystem

    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    store, name = s3fs.S3FileSystem(skip_instance_cache=True), f"test-{uuid.uuid4().hex}"
    store.mkdir(name)
    return DirFileSystem(name, store)
