"""UniZ as a stranger installs it: outside the checkout, in a folder that cannot be written."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import metadata
from pathlib import Path

import httpx2
import pytest
from daemon import dev_server, graphql
from hatchling.builders.wheel import WheelBuilder
from packaging.specifiers import SpecifierSet
from serving import web_server

ROOT = Path(__file__).parents[2]
READ_ONLY = 'mount --bind -o ro "$0" "$0" && exec "$@"'
ADDRESS = re.compile(r'inet_addr\("([^"]+)"\)|AF_INET6, "([^"]+)"')


def read_only(folder):
    """What to put before a command. A folder's mode does not bind root, but a mount does."""
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", READ_ONLY, folder]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("needs the right to mount a folder read-only")
    return prefix


def everything_works(program, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    output = subprocess.check_output([*program, "demo"], text=True)
    nearest = output.split("Venues nearest to a word")[1].splitlines()[2:5]
    assert ["Sky" in line for line in nearest] == [True] * 3
    assert any(folder.glob("cache/**/*.nbc"))  # the kernels, compiled for the next time
    with web_server("demo", program) as url, httpx2.Client(trust_env=False) as client:
        for path in ("/in/science/", "/static/app.css", "/search?q=centre"):
            assert client.get(url + path).is_success
    with dev_server("demo", program) as url:
        assert len(graphql(url, "{assetNodes {id}}")["assetNodes"]) > 50


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_install_works_and_contacts_no_other_host(source, tmp_path, monkeypatch):
    uv, home, trace = ROOT / ".tools/bin/uv", tmp_path / "environment", tmp_path / "trace"
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    wanted = wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    install = [uv, "pip", "install", "--compile-bytecode", "--python", home, wanted]
    subprocess.run(install, cwd=tmp_path, check=True)
    strace = shutil.which("strace") or pytest.skip("needs strace")
    # -D leaves the command in the process that gets our signals.
    watched = [
        strace,
        "-Df",
        "--seccomp-bpf",
        "-e",
        "bind,connect,sendto,sendmsg",
        "-A",
        "-o",
        trace,
    ]
    for name in [name for name in os.environ if name.upper().endswith(("_PROXY", "PYTHONPATH"))]:
        monkeypatch.delenv(name)
    everything_works([*read_only(home), *watched, home / "bin/uniz"], tmp_path, monkeypatch)
    addresses = {"".join(found) for found in ADDRESS.findall(trace.read_text())}
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert "htons(53)" not in trace.read_text()


def test_the_wheel_has_every_file_of_the_package(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    files = (p for p in ROOT.glob("uniz_pipeline/**/*.*") if "__pycache__" not in p.parts)
    assert {str(p.relative_to(ROOT)) for p in files} <= set(zipfile.ZipFile(wheel).namelist())


def test_every_python_that_uniz_accepts_runs_dagster():
    ours = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    accepted = set(SpecifierSet(ours).filter(f"3.{minor}" for minor in range(30)))
    assert accepted == set(SpecifierSet(metadata("dagster")["Requires-Python"]).filter(accepted))


def test_no_module_needs_unix_to_be_imported():
    unix_only = re.compile(r"^(import|from) (fcntl|grp|posix|pwd|resource|termios)\b", re.MULTILINE)
    modules = {path: path.read_text("utf-8") for path in ROOT.glob("uniz_pipeline/**/*.py")}
    assert modules
    assert [path for path, text in modules.items() if unix_only.search(text)] == []


def test_the_checkout_opens_in_dg_with_no_telemetry(shop, tmp_path, monkeypatch):
    for name in ("workspace.yaml", "dagster.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    monkeypatch.setenv("UNIZ_PROJECT", str(shop))
    monkeypatch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")  # in case the file were not heeded
    dg = [Path(sys.executable).with_name("dg"), "dev", "-w", "workspace.yaml", "-h", "127.0.0.1"]
    with dev_server(command=dg) as url:
        assert (
            "telemetry:\n  enabled: false" in graphql(url, "{instance {info}}")["instance"]["info"]
        )
