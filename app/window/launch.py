"""Starting the application."""

import gc
import os
import signal
import sys
from typing import Any, NoReturn

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from pellucid.app.window.main import Window
from pellucid.app.window.messages import log_uncaught_errors
from pellucid.app.window.theme import apply_theme
from pellucid.processing import PellucidError, Pipeline
from pellucid.processing.heap import share_one_heap

_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
_STARTED_MS = 2000


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, _DISPLAY_VARIABLES))


def open_window(
    source: str | None, options: dict[str, Any] | None = None, pipeline: Pipeline | None = None
) -> Window:
    """Show the window. With no source, it takes the last one."""
    if not has_display():
        raise PellucidError("there is no display for the window; `pellucid process` needs none")
    share_one_heap()
    application = QApplication.instance() or QApplication(["pellucid"])
    assert isinstance(application, QApplication)
    apply_theme(application)
    # The threads make many short calls, and each must win the GIL back: 5 ms is too long a wait.
    sys.setswitchinterval(0.0005)
    window, options = Window(), dict(options or {})
    bench = window.bench
    bench.cti = options.pop("cti", None)
    if pipeline:
        bench.engine.tuning.replace(pipeline.name, pipeline.parameters)
        bench.show_method(pipeline.name)
    if source:
        bench.open(source, **options)
    else:
        bench.open_first(options)
    window.show()
    return window


def _resume_collecting() -> None:
    """What the start made stays for good, and looking through it would stall the window."""
    gc.freeze()
    gc.enable()


def launch(source: str | None, options: dict[str, Any], pipeline: Pipeline | None) -> NoReturn:
    log_uncaught_errors()
    window = open_window(source, options, pipeline)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    QTimer.singleShot(_STARTED_MS, _resume_collecting)
    status = QApplication.exec()
    # All is saved and closed. A task may still be inside a library, where an orderly exit would
    # wait for it or crash it.
    os._exit(status)
