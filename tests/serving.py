"""A real `uniz serve` on loopback."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx2
from daemon import free_port, until

MARKUP = "<img src=x onerror=alert(1)></pre><script>alert(2)</script>"


@contextmanager
def web_server(root, program=(sys.executable, "-m", "uniz_pipeline"), **environment):
    port = free_port()
    url = f"http://127.0.0.1:{port}"

    def ready():
        assert server.poll() is None
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{url}/health", trust_env=False).is_success

    command = [*program, "-C", root, "serve", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | environment) as server:
        try:
            until(ready)
            yield url
        finally:
            server.terminate()
