"""The training loop."""

import logging
import math
import shutil
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from statistics import fmean
from typing import Any

import torch

from pellucid.app.training.checkpoint import (
    Standing,
    read_checkpoint,
    restore_checkpoint,
    save_checkpoint,
    write_durably,
)
from pellucid.app.training.events import Checked, Event, Outcome, Status
from pellucid.app.training.examples import Examples
from pellucid.app.training.plan import Plan
from pellucid.app.training.recipe import Tensors
from pellucid.app.training.scoring import sample_picture, score
from pellucid.app.training.settings import Job
from pellucid.app.training.team import Team, joining
from pellucid.processing import PellucidError
from pellucid.processing.heap import keep_freed_tensors
from pellucid.processing.networks.device import choose_device, explaining_memory
from pellucid.processing.ucrnet.network import fast_dtype
from pellucid.processing.ucrnet.weights import Weights, build, load_weights

log = logging.getLogger(__name__)

_CHECKS = 30
_LONGEST_UNCHECKED_S = 120
_CHECKING_SHARE = 0.08
"""Validation takes no more of the time than this."""


def train(
    job: Job,
    report: Callable[[Event], object] = lambda event: None,
    should_finish: Callable[[], bool] = lambda: False,
) -> Outcome | None:
    """Train, or resume the training that was writing `job.output`.

    `should_finish` ends it early, with the best weights so far. Under `torchrun`, only the first
    process reports and has an outcome.
    """
    keep_freed_tensors()
    with (
        joining(choose_device(job.settings.device)) as team,
        explaining_memory("train", "lower --batch"),
    ):
        trainer = _Trainer(
            Plan.of(job, team.device), team, report if team.leads else lambda event: None
        )
        trainer.fit(should_finish)
        outcome = trainer.conclude() if team.leads else None
        team.agree(None)
    _clear_away(job)
    return outcome


def _clear_away(job: Job) -> None:
    # The checkpoint goes last: while it is there, the output may be written again.
    shutil.rmtree(job.workspace / "examples", ignore_errors=True)
    job.checkpoint.unlink(missing_ok=True)
    with suppress(OSError):
        job.workspace.rmdir()


class _Trainer:
    def __init__(self, plan: Plan, team: Team, report: Callable[[Event], object]) -> None:
        self._plan, self._team, self._report = plan, team, report
        self._job, self._recipe = plan.job, plan.recipe
        identity = plan.identity()
        saved = team.agree(self._open_workspace(identity) if team.leads else None)
        torch.manual_seed(self._job.settings.seed)
        self._network = build(plan.architecture).to(team.device)
        if plan.start:
            self._network.load_state_dict(plan.start.network.state_dict())
        self._optimizers = self._recipe.optimizers(self._network)
        self._standing = saved[0] if saved else Standing(identity)
        if saved:
            restore_checkpoint(saved[1], self._network, self._optimizers)
            if team.leads:
                log.info("resuming at step %d", self._standing.step)
        try:
            self._training, self._validation = self._prepare()
        except (PellucidError, OSError):
            if not saved:
                _clear_away(self._job)
            raise

    def _open_workspace(self, identity: dict[str, Any]) -> tuple[Standing, Tensors] | None:
        output = self._job.output
        saved = read_checkpoint(self._job.checkpoint, identity)
        if output.exists() and not saved:
            raise PellucidError(
                f"{output} exists, and training never overwrites weights: choose another name"
            )
        self._job.workspace.mkdir(parents=True, exist_ok=True)
        return saved

    def _prepare(self) -> tuple[Examples, Examples]:
        """Every pair is read here, so that a bad one stops the training before it starts."""
        split, team, every = self._plan.split, self._team, self._recipe.clear_every
        folder = (
            self._job.workspace
            / "examples"
            / self._standing.identity["dataset"]
            / self._plan.architecture
        )
        training = Examples(self._recipe, folder / "training", len(split.training))
        validation = Examples(self._recipe, folder / "validation", len(split.training))
        firsts = {pair.scene: number for number, pair in enumerate(split.training)}
        work = team.share(
            [(training, number, pair, False) for number, pair in enumerate(split.training)]
        )
        if every:
            work += team.share(
                [
                    (training, number, split.training[number], True)
                    for number in list(firsts.values())[::every]
                ]
            )
        if team.leads:
            work += [
                (validation, number, pair, False) for number, pair in enumerate(split.validation)
            ]
            for pair in split.test if split.test is not split.validation else []:
                pair.frame(), pair.label()
        started_s = time.monotonic()
        for done, (examples, number, pair, clear) in enumerate(work, 1):
            examples.add(number, pair, clear=clear)
            left_s = (time.monotonic() - started_s) * (len(work) / done - 1)
            self._report(Status("Reading the pairs", done / len(work), left_s))
        return training, validation

    def fit(self, should_finish: Callable[[], bool]) -> None:
        team, standing, plan = self._team, self._standing, self._plan
        parallel: Any = team.parallel(self._network)
        scaler = torch.GradScaler(
            team.device.type, enabled=fast_dtype(team.device) == torch.float16
        )
        steps_per_epoch = math.ceil(team.total(self._training.patches) / (plan.batch * team.size))
        limits = plan.limits()
        most_steps = min(
            limits.get("steps", math.inf), steps_per_epoch * limits.get("epochs", math.inf)
        )
        most_s = 60 * limits.get("minutes", math.inf)
        origin_s = time.monotonic() - standing.seconds
        losses: list[float] = []
        fraction = checked = max(standing.step / most_steps, standing.seconds / most_s)
        checked_s, check_took_s = standing.seconds, self._check(losses)
        fraction = team.agree(fraction)
        seed = self._job.settings.seed, team.rank
        with closing(self._training.batches(plan.batch, seed, standing.step)) as batches:
            while fraction < 1:
                rate = plan.learning_rate * self._recipe.schedule(fraction, standing.step)
                losses.append(self._step(parallel, next(batches), rate, scaler))
                standing.step += 1
                standing.seconds = time.monotonic() - origin_s
                fraction = max(standing.step / most_steps, standing.seconds / most_s)
                fraction = team.agree(1.0 if should_finish() else min(fraction, 1.0))
                left_s = standing.seconds * (1 / fraction - 1)
                self._report(
                    Status("Training", fraction, left_s, standing.step, fmean(losses[-20:]))
                )
                since_s = standing.seconds - checked_s
                is_due = fraction - checked >= 1 / _CHECKS or since_s > _LONGEST_UNCHECKED_S
                if fraction == 1 or (is_due and check_took_s < _CHECKING_SHARE * since_s):
                    checked, checked_s, check_took_s = (
                        fraction,
                        standing.seconds,
                        self._check(losses),
                    )
                    losses.clear()

    def _step(self, network: Any, batch: Tensors, rate: float, scaler: torch.GradScaler) -> float:
        loss, _ = self._recipe.losses(network, self._on_device(batch))
        self._network.zero_grad()
        scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        for optimizer in self._optimizers:
            scaler.unscale_(optimizer)
        norm = torch.nn.utils.clip_grad_norm_(
            self._network.parameters(), self._recipe.longest_gradient
        )
        # The scaler skips such steps itself, while it looks for its scale.
        if not scaler.is_enabled() and not norm.isfinite():
            raise PellucidError(
                f"the training diverged at step {self._standing.step}: lower --learning-rate"
            )
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = rate
            scaler.step(optimizer)
        scaler.update()
        return loss.item()

    def _on_device(self, batch: Tensors) -> Tensors:
        return {name: tensor.to(self._team.device) for name, tensor in batch.items()}

    @torch.no_grad()
    def _check(self, losses: list[float]) -> float:
        """Validate, write the checkpoint and any better weights, and give the time that it took."""
        if not self._team.leads:
            return 0.0
        started_s, standing = time.monotonic(), self._standing
        results = [
            (
                *map(float, self._recipe.losses(self._network, self._on_device(batch))),
                len(next(iter(batch.values()))),
            )
            for batch in self._validation.fixed_batches(self._plan.batch)
        ]
        *columns, counts = zip(*results, strict=True)
        loss, psnr = (fmean(column, counts) for column in columns)
        if not standing.history or standing.history[-1][0] != standing.step:
            standing.history.append((standing.step, fmean(losses) if losses else None, loss, psnr))
        # The checkpoint comes first, since it is what marks the output as this training's own.
        save_checkpoint(self._job.checkpoint, standing, self._network, self._optimizers)
        is_usable = standing.step > 0 or self._plan.start
        is_best = (
            standing.best_loss is None or loss < standing.best_loss or not self._job.output.exists()
        )
        if is_usable and is_best and math.isfinite(loss):
            standing.best_step, standing.best_loss = standing.step, loss
            self._write(Weights(self._plan.architecture, self._network, self._record()))
            save_checkpoint(self._job.checkpoint, standing, self._network, self._optimizers)
        shown = self._plan.split.validation
        sample = sample_picture(
            shown[min(1, len(shown) - 1)], self._network, self._recipe.sample_side_px
        )
        self._report(Checked(list(standing.history), sample))
        return time.monotonic() - started_s

    def _record(self) -> dict[str, Any]:
        return self._plan.record() | {
            "pellucid": version("pellucid"),
            "date": datetime.now(UTC).date().isoformat(),
            "device": self._team.device.type,
            "processes": self._team.size,
            "steps": self._standing.step,
            "seconds": round(self._standing.seconds),
        }

    def _write(self, weights: Weights) -> None:
        write_durably(self._job.output, weights.to_bytes())

    def conclude(self) -> Outcome:
        plan, device = self._plan, self._team.device
        if self._standing.best_loss is None:
            raise PellucidError("the training diverged: lower --learning-rate")
        best = load_weights(self._job.output)
        networks = {"before": plan.start.network.to(device)} if plan.start else {}
        networks["after"] = best.network.to(device)
        scores = score(
            plan.split.test,
            networks,
            self._recipe.scored_side_px,
            lambda done: self._report(Status("Scoring held-out pairs", done)),
        )
        best.record.update(held_out=plan.split.description, scores=scores)
        self._write(best)
        standing = self._standing
        return Outcome(
            self._job.output,
            plan.architecture,
            standing.step,
            standing.best_step,
            plan.split.description,
            scores,
        )
