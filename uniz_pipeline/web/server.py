"""The server of `uniz serve`, which binds a socket and runs the app on it."""

import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from uniz_pipeline.errors import UniZError
from uniz_pipeline.ranking.steps import load_kernel
from uniz_pipeline.web.app import create_app
from uniz_pipeline.web.guard import check_exposure


def serve(root: Path, host: str, port: int, token: str | None, say: Callable[[str], None]) -> None:
    check_exposure(host, token)
    app = create_app(root, token)
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UniZError(
            f"Cannot listen on {shown}:{port} ({error.strerror}). Try --port."
        ) from None
    # asyncio sets this only on sockets of its own making; without it, small answers wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with suppress(UniZError):  # with nowhere to keep compiled code, single questions do without
        load_kernel()
    say(f"UniZ is at http://{shown}:{port}. Stop it with Ctrl-C.")
    # No access log: addresses hold users' ids and queries.
    config = uvicorn.Config(app, access_log=False, log_level="warning", ws="none")
    uvicorn.Server(config).run([listener])
