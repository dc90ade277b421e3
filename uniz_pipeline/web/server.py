"""The server of `uniz serve`, which binds a port and runs the app on it in a few processes."""

import gc
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread
from time import sleep

import uvicorn
from fastapi import FastAPI

from uniz_pipeline.errors import UniZError
from uniz_pipeline.machine import cores
from uniz_pipeline.ranking.steps import load_kernel
from uniz_pipeline.web.app import create_app
from uniz_pipeline.web.guard import check_exposure

USUAL_WORKERS = 4  # at most, since each holds its own copy of the names and histories
RESTART_SECONDS = 1
_SPAWN = get_context("spawn")  # a fork would copy the locks of DuckDB's and Polars' threads


def serve(
    root: Path,
    host: str,
    port: int,
    token: str | None,
    say: Callable[[str], None],
    workers: int | None = None,
) -> None:
    """Serve until stopped, in this process and in as many others as make up `workers`."""
    check_exposure(host, token)
    app, shown = create_app(root, token), f"[{host}]" if ":" in host else host
    try:
        own, *others = _listeners(host, port, workers or min(cores(), USUAL_WORKERS))
    except OSError as error:
        raise UniZError(
            f"Cannot listen on {shown}:{port} ({error.strerror}). Try --port."
        ) from None
    # An ordinary exit waits for the other processes, so that the port is free afterwards.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    helpers = [_Worker(root, token, listener) for listener in others]
    _prepare(app)
    for helper in helpers:  # all start together, so that no request waits for one of them
        helper.wait()
    for helper in helpers:
        Thread(target=helper.keep_serving, daemon=True).start()
    say(f"UniZ is at http://{shown}:{port}. Stop it with Ctrl-C.")
    _server(app).run([own])


def _listeners(host: str, port: int, count: int) -> list[socket.socket]:
    """Return a listening socket for each process."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listeners = [socket.create_server((host, port), family=family)] * count
    if count > 1 and sys.platform == "linux":
        # Linux deals connections evenly to the sockets of one port, whereas of one socket the
        # quickest process takes nearly all. The first has shown that no other server has the port.
        listeners[0].close()
        listeners = [
            socket.create_server((host, port), family=family, reuse_port=True) for _ in range(count)
        ]
    for listener in listeners:
        # asyncio sets this only on sockets of its own making; without it, small answers wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listeners


def _prepare(app: FastAPI) -> None:
    """Do what the first requests would otherwise wait for."""
    with suppress(UniZError):  # with nowhere to keep compiled code, single questions do without
        load_kernel()
    with suppress(UniZError):  # a store that cannot be read says so when it is asked
        app.state.project.load()
    gc.freeze()  # a search of all the imports' objects for garbage would hold up requests


def _server(app: FastAPI) -> uvicorn.Server:
    # No access log: addresses hold users' ids and queries.
    return uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning", ws="none"))


class _Worker:
    """Another serving process. It is replaced if it dies, and it ends when this one does."""

    def __init__(self, root: Path, token: str | None, listener: socket.socket) -> None:
        self._arguments = root, token, listener
        self._start()

    def _start(self) -> None:
        self._pipe, theirs = _SPAWN.Pipe()
        self._process = _SPAWN.Process(target=_work, args=(*self._arguments, theirs), daemon=True)
        self._process.start()
        theirs.close()

    def wait(self) -> None:
        """Wait until it is ready, or has died."""
        self._pipe.poll(None)

    def keep_serving(self) -> None:
        while True:
            with suppress(OSError):  # it has died already
                self._pipe.send("go")
            self._process.join()
            sleep(RESTART_SECONDS)
            self._start()


def _work(root: Path, token: str | None, listener: socket.socket, parent: Connection) -> None:
    def stop_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent.recv()
        os.kill(os.getpid(), signal.SIGTERM)

    # Ctrl-C reaches every process, and a parent that ends closes its pipe.
    with suppress(KeyboardInterrupt, EOFError, ConnectionError):
        _prepare(app := create_app(root, token))
        parent.send("ready")
        parent.recv()
        Thread(target=stop_with_parent, daemon=True).start()
        _server(app).run([listener])
