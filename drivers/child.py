"""Work in another process, for code that holds the GIL, hangs or crashes.

    def double(link: Link, factor: int) -> None:    # in an importable module
        while True:
            link.send(factor * link.receive())

    with Child("package.module:double", 2) as child:
        child.send(21)
        child.receive(timeout_s=10)

The child is a fresh interpreter that never imports the user's script, and never outlives its
parent. Large arrays belong in a `SharedArray`.
"""

import logging
import multiprocessing.connection
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from typing import Any, Self

from pellucid.drivers import tether
from pellucid.processing.errors import PellucidError, explain

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Pipe
else:
    from multiprocessing.connection import Connection as Pipe


class LinkClosed(PellucidError):
    """The other process has ended, or this side was closed."""


class Link:
    """Picklable messages, both ways and in order. Any thread may send; one at a time receives."""

    def __init__(self, incoming: "Pipe[Any, Any]", outgoing: "Pipe[Any, Any]") -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._sending, self._receiving = threading.Lock(), threading.Lock()

    def send(self, message: Any) -> None:
        """Blocks once a few kilobytes lie unread on the other side."""
        self._send("message", message)

    def receive(self, timeout_s: float | None = None) -> Any:
        """The next message, or None if none came in time.

        In the parent it also replays the child's log, and raises its failure as `PellucidError`.
        """
        deadline = time.monotonic() + (timeout_s or 0)
        while True:
            left_s = None if timeout_s is None else max(0, deadline - time.monotonic())
            try:
                with self._receiving:
                    if not self._incoming.poll(left_s):
                        return None
                    content = self._incoming.recv_bytes()
            except (EOFError, OSError):
                raise self._closed() from None
            kind, payload = pickle.loads(content)
            if kind == "failure":
                raise PellucidError(payload)
            if kind == "message":
                return payload
            name, level, text = payload
            logging.getLogger(name).log(level, "%s", text)

    def _send(self, kind: str, payload: Any) -> None:
        content = pickle.dumps((kind, payload), pickle.HIGHEST_PROTOCOL)
        try:
            with self._sending:
                self._outgoing.send_bytes(content)
        except OSError:
            raise self._closed() from None

    def _closed(self) -> LinkClosed:
        return LinkClosed("the parent process has closed the link")


class Child(Link):
    """Runs `function(link, *arguments)`, named as "module:function", in a new process."""

    def __init__(self, function: str, *arguments: Any, title: str = "a worker process") -> None:
        self._title = title
        # One-way pipes, because a two-way one is a socket.
        incoming, their_outgoing = multiprocessing.connection.Pipe(duplex=False)
        their_incoming, outgoing = multiprocessing.connection.Pipe(duplex=False)
        super().__init__(incoming, outgoing)
        with their_incoming, their_outgoing:
            handles = [their_incoming.fileno(), their_outgoing.fileno()]
            words = [function, *map(str, [os.getpid(), *handles])]
            self._process = tether.start(
                ["-c", f"import {__name__} as c; c.main()", *words], handles
            )
        try:
            self.send(arguments)
        except BaseException:
            self.close(grace_s=0)
            raise

    @property
    def pid(self) -> int:
        return self._process.pid

    def close(self, grace_s: float = 1.0) -> None:
        """End the child's `receive` with `LinkClosed`, and kill it if it stays past `grace_s`.

        Any thread may call it, any number of times.
        """
        deadline = time.monotonic() + grace_s
        if grace_s and self._sending.acquire(timeout=grace_s):
            self._outgoing.close()
            self._sending.release()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(max(0, deadline - time.monotonic()))
        self._process.kill()
        self._process.wait()
        with self._sending, self._receiving:
            self._outgoing.close()
            self._incoming.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _closed(self) -> LinkClosed:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.5)
        code = self._process.returncode
        if not code:
            return LinkClosed(f"{self._title} has ended")
        cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        return LinkClosed(f"{self._title} has died ({cause})")


def yield_to_preview() -> None:
    """In a child, before it imports torch: leave the live picture the cores that it needs."""
    import psutil

    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(5)
    # Threads that spin while they wait would take the preview's core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ["GOMP_SPINCOUNT"] = "0"  # It would overrule that policy.


class _Forwarder(logging.Handler):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(LinkClosed):
            self._link._send("log", (record.name, record.levelno, record.getMessage()))


def main() -> None:
    """What the child's interpreter runs."""
    function, parent_id, incoming, outgoing = sys.argv[1:]
    tether.hold(int(parent_id))
    for handle in (int(incoming), int(outgoing)):  # A grandchild would keep the link open.
        getattr(os, "set_handle_inheritable", os.set_inheritable)(handle, False)
    link = Link(Pipe(int(incoming), writable=False), Pipe(int(outgoing), readable=False))
    log = logging.getLogger("pellucid")
    log.setLevel(logging.INFO)
    log.addHandler(_Forwarder(link))
    try:
        arguments = link.receive()
        module, _, name = function.partition(":")
        getattr(import_module(module), name)(link, *arguments)
    except LinkClosed:
        pass
    except Exception as error:
        with suppress(LinkClosed):
            link._send("failure", explain(error))
    # A library's own threads or exit handlers can hang an orderly shutdown.
    os._exit(0)
