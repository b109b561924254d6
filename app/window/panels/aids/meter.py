"""What the aids share: a reading of the newest frame, taken off the window's thread."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from PySide6.QtWidgets import QPushButton

from pellucid.app.window.panel import Panel, Section
from pellucid.app.window.widgets import button
from pellucid.app.window.workbench import Workbench

T = TypeVar("T")


class Meter(Panel):
    section: ClassVar[Section] = "Set up"

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._reading = False
        self._inputs: tuple[Any, ...] = ()

    def take(self, read: Callable[..., T], show: Callable[[T], object], *inputs: Any) -> None:
        """`show(read(*inputs))`, unless a reading is under way or the inputs are the last ones."""
        if self._reading or inputs == self._inputs or inputs[0] is None:
            return
        self._reading, self._inputs = True, inputs

        def finish(reading: T) -> None:
            self._reading = False
            show(reading)

        self.bench.tasks.run(lambda: read(*inputs), finish, self._fail)

    def forget(self) -> None:
        self._inputs = ()

    def region_button(self, caption: str) -> QPushButton:
        def toggle() -> None:
            if made.isChecked():
                self.bench.draw_region(caption)
            else:
                self.bench.remove_region(caption)

        made = button("Region", toggle, "Measure in a rectangle that you drag on the picture")
        made.setCheckable(True)
        return made

    def _fail(self, _: str) -> None:
        self._reading = False
