import socket
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event, Semaphore

import httpx2
import projects
import psutil
import pytest
from daemon import free_port, until
from fastapi.testclient import TestClient
from serving import web_server

from uniz_pipeline import UniZError
from uniz_pipeline.queries.space import Space
from uniz_pipeline.store.warehouse import Warehouse
from uniz_pipeline.web.app import create_app
from uniz_pipeline.web.server import serve

CLIENTS = 20
SIMILAR = "/api/shop/similar?entity=item:i1&type=shelf"
OTHERS = ("/in/shop/entity?id=item:i1", "/search?q=comet", "/api/site/recommend?user=u1&type=page")


def rename_shelves(root, number, **options):
    (root / "shelf_names.tsv").write_text(f"s0\tSky {number}\ns1\tBread {number}\n")
    projects.build(root, seed=number, only="shop", **options)


def test_twenty_clients_get_whole_versions_while_runs_replace_and_delete_them(root, monkeypatch):
    projects.append(root / "uniz.yaml", "grace_hours: 0\n")
    done, turns, install = Event(), Semaphore(0), Warehouse.install

    def under_requests(warehouse, staged, *others):
        """The clients go by the run and not by the clock. All ask as the space is replaced."""
        turns.release(CLIENTS if staged.name == "topic_space" else CLIENTS // 5)
        install(warehouse, staged, *others)

    monkeypatch.setattr(Warehouse, "install", under_requests)

    def ask(number):
        seen, last = [], False
        with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
            while not last:
                turns.acquire()
                last = done.is_set()
                client.get(OTHERS[number % len(OTHERS)]).raise_for_status()
                seen.append(client.get(SIMILAR).raise_for_status().json())
        return seen

    with web_server(root) as url, ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(ask, number) for number in range(CLIENTS)]
        before_runs = []  # a run may be over before any client has seen the version before it
        try:
            for number in (1, 2):
                before_runs.append(httpx2.get(url + SIMILAR, timeout=120, trust_env=False).json())
                rename_shelves(root, number, history=True)
        finally:
            done.set()
            turns.release(CLIENTS)
        answers = [client.result() for client in clients]
    assert {seen[-1]["items"][0]["name"] for seen in answers} == {"Bread 2"}
    by_version = defaultdict(set)
    for answer in (answer for seen in [*answers, before_runs] for answer in seen):
        by_version[answer["version"]].add(str(answer["items"]))
    assert [len(different) for different in by_version.values()] == [1, 1, 1]


def test_a_worker_is_replaced_and_none_outlives_the_server(built_all):
    port = free_port()
    script = (
        "import sys; from uniz_pipeline.web.server import serve\n"
        f"serve(sys.argv[1], '127.0.0.1', {port}, None, print, workers=2)"
    )

    def answers():
        """Each has its own connection, so both processes get some."""
        url = f"http://127.0.0.1:{port}{SIMILAR}"
        with httpx2.Client(timeout=120, trust_env=False, headers={"connection": "close"}) as client:
            return {client.get(url).raise_for_status().text for _ in range(16)}

    def is_free():
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return True

    command = [sys.executable, "-u", "-c", script, built_all]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert b"UniZ is at" in server.stdout.readline()
            assert len(before := answers()) == 1
            with pytest.raises(UniZError, match="Cannot listen"):
                serve(built_all, "127.0.0.1", port, None, print, workers=2)
            children = psutil.Process(server.pid).children()
            (worker,) = (each for each in children if "--multiprocessing-fork" in each.cmdline())
            worker.kill()
            worker.wait()
            assert answers() == before
        finally:
            server.kill()
    until(is_free, pause=0.05)


def test_an_answer_whose_files_vanish_starts_again(root, monkeypatch):
    projects.append(root / "uniz.yaml", "grace_hours: 0\n")
    client, find = TestClient(create_app(root), "http://localhost"), Space.find

    def after_a_run(*arguments):
        monkeypatch.undo()
        rename_shelves(root, 1)
        projects.command(root, "rollback", "shop", "--discard")
        Warehouse(root).collect(at_once=True)
        return find(*arguments)

    monkeypatch.setattr(Space, "find", after_a_run)
    explained = client.get("/api/shop/explain?entity=shelf:s1")  # which reads files of the store
    assert explained.json()["items"][0]["name"] == "Bread 1"
