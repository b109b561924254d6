"""One method's pipeline, kept in step with the requests that it gets."""

import logging
import time

from pellucid.app.live.result import Request, Result
from pellucid.processing import PellucidError, Pipeline
from pellucid.processing.errors import explain
from pellucid.processing.parameters import Parameters
from pellucid.processing.registry import method_type

log = logging.getLogger(__name__)


def is_heavy(method: str) -> bool:
    """Whether it would hold the live picture back, and so is left to lag behind it."""
    return method_type(method).kind == "baseline"


class Renderer:
    def __init__(self, method: str) -> None:
        self.method = method
        self.is_heavy = is_heavy(method)
        self._generation = self._levels = -1

    def prepare(self, parameters: Parameters, generation: int, levels: int) -> Pipeline:
        if generation != self._generation:
            self._pipeline = Pipeline(self.method)
        elif levels != self._levels:
            self._pipeline.reset_levels()
        self._generation, self._levels = generation, levels
        self._pipeline.method.parameters = parameters
        return self._pipeline

    def render(self, request: Request, last: Result | None) -> Result:
        started_s = time.perf_counter()
        try:
            pipeline = self.prepare(request.parameters, request.generation, request.levels)
            picture = pipeline.preview(request.shot.frame)
        except Exception as error:  # The pane says why, and the next frame gets its chance.
            if not isinstance(error, PellucidError) and not (last and last.error):
                log.exception("%s", explain(error))
            return Result(request, last.picture if last else None, error=explain(error))
        time_ms = 1000 * (time.perf_counter() - started_s)
        legend = pipeline.method.legend()
        return Result(request, picture, pipeline.estimates, pipeline.notes, legend, time_ms=time_ms)
