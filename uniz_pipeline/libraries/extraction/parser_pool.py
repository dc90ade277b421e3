"""Parsing files in worker processes, so that one that crashes or never ends costs only itself."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Timer
from typing import Any

from uniz_pipeline.errors import UniZError

Answer = dict[str, Any]  # papers and rejects, as the worker gives them; `retry` if it gave none


class Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def parse(self, path: Path, seconds: float) -> Answer:
        process = self._process or self._start()
        assert process.stdin
        assert process.stdout
        late = Event()

        def give_up() -> None:
            late.set()
            process.kill()

        timer = Timer(seconds, give_up)
        timer.start()
        process.stdin.write(json.dumps([str(path), seconds]).encode() + b"\n")
        process.stdin.flush()
        line = process.stdout.readline()
        timer.cancel()
        if line.endswith(b"\n") and not late.is_set():
            return dict(json.loads(line))
        self.stop()
        slow = f"it took more than {seconds:g} seconds (`seconds_per_file`)"
        reason = slow if late.is_set() else "it crashed the parser"
        return {"papers": [], "rejects": [(None, reason)], "retry": True}

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()

    def _start(self) -> "subprocess.Popen[bytes]":
        # -P, so that no file in the working directory is taken for a module.
        command = [sys.executable, "-P", "-m", "uniz_pipeline.libraries.extraction.parser_process"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not (self._process.stdout and self._process.stdout.readline()):
            raise UniZError("The parser of papers did not start.")
        return self._process


def parse_files(paths: Sequence[Path], processes: int, seconds: float) -> Iterator[Answer]:
    """An answer for each file, in order."""
    workers = [Worker() for _ in range(processes)]
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def parse(path: Path) -> Answer:
        worker = idle.get()
        try:
            return worker.parse(path, seconds)
        finally:
            idle.put(worker)

    pool = ThreadPoolExecutor(processes)
    try:
        yield from pool.map(parse, paths)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.stop()
