"""A real `uniz dev` on loopback, and a real browser."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import sync_playwright

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


def until(condition, seconds=150, pause=0.5):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if found := condition():
            return found
        time.sleep(pause)
    pytest.fail("gave up waiting")


def graphql(url, query, **variables):
    body = json.dumps({"query": query, "variables": variables}).encode()
    request = urllib.request.Request(f"{url}/graphql", body, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.load(response)["data"]


def statuses(url, job):
    query = "{runsOrError {... on Runs {results {jobName status}}}}"
    runs = graphql(url, query)["runsOrError"]["results"]
    return [run["status"] for run in runs if run["jobName"] == job]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def dev_server(root=None, program=(sys.executable, "-m", "uniz_pipeline"), command=None):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [*(command or [*program, "-C", root, "dev"]), "--port", str(port)]

    def ready():
        assert server.poll() is None
        with suppress(OSError):
            return graphql(url, "{assetNodes {id}}")["assetNodes"]

    with subprocess.Popen(command) as server:
        try:
            until(ready)
            yield url
        finally:
            server.send_signal(signal.SIGINT)


@contextmanager
def browser_page():
    chromium = shutil.which("chromium") or pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-quic", LOOPBACK_ONLY]
        )
        page = browser.new_page(viewport={"width": 1600, "height": 900})
        page.set_default_timeout(90_000)
        yield page
        browser.close()
