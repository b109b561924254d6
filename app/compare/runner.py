"""Running a plan: one frame and one result in memory at a time."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from pellucid.app.compare.cases import Case, evenly, find_cases
from pellucid.app.compare.plan import Plan
from pellucid.app.compare.report import check_output, write_report
from pellucid.app.compare.results import Results, Row, title_of
from pellucid.app.compare.samples import Exhibit, Sample, find_zoom
from pellucid.processing import Frame, PellucidError, Pipeline, Region
from pellucid.processing.arrays import Linear
from pellucid.processing.display import displayed
from pellucid.processing.errors import explain
from pellucid.processing.metrics import Label, picture_scores
from pellucid.processing.parameters import Parameters
from pellucid.processing.registry import UNPROCESSED_VIEW
from pellucid.processing.stokes import intensity

_WARM_UP = Region(0, 0, 128, 128)
_WARM_UP_STEPS = 2
_MAX_NOTES = 3
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    done: float
    total: int
    doing: str


def compare(plan: Plan, output: Path, progress: Callable[[Step], object] = bool) -> Results:
    """Write the report into `output`. After Ctrl+C, it holds the frames that were finished."""
    cases = find_cases(plan, output)
    check_output(output, [path for case in cases for path in case.files])
    runner = _Runner(plan, len(cases), progress)
    results, shown = runner.results, evenly(len(cases), plan.extent.shown)
    try:
        for place, case in enumerate(cases):
            try:
                # A frame that failed hands its place in the figures on.
                runner.run(case, place, len(results.exhibits) < sum(n <= place for n in shown))
            except PellucidError as error:
                if place == len(cases) - 1 and not results.rows:
                    raise
                runner.report(f"{error} (skipped)")
    except KeyboardInterrupt:
        results.cancelled = True
    if results.rows:
        progress(Step(runner.total - 1, runner.total, "figures"))
        write_report(results, output)
        progress(Step(runner.total, runner.total, "done"))
    return results


class _Runner:
    def __init__(self, plan: Plan, cases: int, progress: Callable[[Step], object]) -> None:
        self.results = Results(plan, cases)
        self._methods = {UNPROCESSED_VIEW: Parameters(), **plan.methods}
        self.total = cases * len(self._methods) + 1
        self._progress, self._step = progress, Step(0, self.total, "")
        self._warm: set[object] = set()
        self._failures: set[tuple[str, str]] = set()

    def report(self, problem: str) -> None:
        self.results.problems.append(problem)
        log.warning("%s", problem)

    def run(self, case: Case, place: int, shown: bool) -> None:
        frame = case.frame()
        label = self._label(case, frame)
        exhibit = _exhibit(case.name, frame, label) if shown else None
        rows = []
        for step, method in enumerate(self._methods, place * len(self._methods)):
            self._step = Step(step, self.total, f"{title_of(method)} on {case.name}")
            self._advance(0)
            about = (
                case.name,
                method,
                frame.layout.color,
                frame.simulated,
                case.concentration_percent,
            )
            try:
                linear, time_ms = self._restore(method, frame)
                picture = displayed(linear)
                scores = picture_scores(picture) | (label.scores(linear) if label else {})
            except Exception as error:  # Whatever one method does, the others' results count.
                rows.append(Row(*about, {}, explain(error)))
                if (method, explain(error)) not in self._failures:
                    self._failures.add((method, explain(error)))
                    self.report(f"{title_of(method)} failed on {case.name}: {explain(error)}")
                continue
            rows.append(Row(*about, scores | {"time_ms": time_ms}))
            if exhibit:
                exhibit.samples[method] = Sample.of(picture, exhibit.zoom)
            del linear, picture
        self.results.rows += rows
        self.results.exhibits += [exhibit] if exhibit else []

    def _advance(self, fraction: float) -> None:
        self._progress(replace(self._step, done=self._step.done + min(fraction, 0.99)))

    def _label(self, case: Case, frame: Frame) -> Label | None:
        if not case.label:
            return None
        clear = case.label(frame)
        try:
            return Label.fitted(clear, intensity(frame))
        except PellucidError as error:
            raise PellucidError(f"{case.files[-1] if case.files else case.name}: {error}") from None

    def _restore(self, method: str, frame: Frame) -> tuple[Linear, float]:
        """By a new pipeline, so that no frame's result depends on the one before."""
        parameters = self._methods[method].values()
        if (kind := (method, frame.layout, frame.raw.dtype)) not in self._warm:
            self._warm.add(kind)
            _warm_up(Pipeline(method, **parameters), frame.crop(_WARM_UP))
        pipeline = Pipeline(method, **parameters)
        pipeline.method.report, started = self._advance, time.perf_counter()
        linear = pipeline.restore(frame)
        time_ms = 1000 * (time.perf_counter() - started)
        if not np.isfinite(linear).all():
            raise PellucidError("its result is not finite")
        notes = self.results.notes.setdefault(method, [])
        notes += [note for note in pipeline.notes if note not in notes][: _MAX_NOTES - len(notes)]
        return linear, time_ms


def _warm_up(pipeline: Pipeline, patch: Frame) -> None:
    """Keeps compiling and importing out of the times."""
    try:
        if len(list(islice(pipeline.refine(patch), _WARM_UP_STEPS))) < _WARM_UP_STEPS:
            pipeline.restore(patch)
    except PellucidError:
        pass  # A patch may not suit it, as when a background region lies outside.


def _exhibit(name: str, frame: Frame, label: Label | None) -> Exhibit:
    picture = displayed(label.linear if label else intensity(frame))
    zoom, inset = find_zoom(picture)
    return Exhibit(name, frame.shape, zoom, inset, Sample.of(picture, zoom) if label else None)
