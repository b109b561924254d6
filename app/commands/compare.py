"""`pellucid compare INPUT -o DIR`: every method on the same frames, in figures and tables."""

import argparse
import logging
from collections import defaultdict
from pathlib import Path

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from pellucid.app import flags
from pellucid.app.compare.plan import SETTINGS, Extent, Plan, choose_methods, load_plan
from pellucid.app.compare.report import PAGE, source_title
from pellucid.app.compare.runner import Step, compare
from pellucid.app.compare.tables import plain_text
from pellucid.processing import PellucidError

log = logging.getLogger(__name__)

_BAR = "{percentage:3.0f}%|{bar:20}| [{elapsed}<{remaining}] {desc}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", nargs="?", metavar="INPUT", help="a frame, a folder, an experiment, or sim:color"
    )
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="DIR", help="the report's folder"
    )
    parser.add_argument(
        "--label", metavar="FILE", help="the scene in clear water (default: clear.* beside a frame)"
    )
    parser.add_argument(
        "--methods",
        action="append",
        default=[],
        metavar="NAMES",
        help="such as he,dcp,ifm (default: every method that can run)",
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="METHOD.NAME=VALUE",
        help="a parameter of one method alone; as a flag, it goes to each method that takes it",
    )
    parser.add_argument("--settings", type=Path, metavar="FILE", help=f"repeat a {SETTINGS}")
    flags.add_flags(parser, "extent", Extent.specs())
    flags.add_source_flags(parser)
    flags.add_method_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    plan = _plan(arguments)
    with (
        logging_redirect_tqdm([logging.getLogger("pellucid")]),
        tqdm(bar_format=_BAR, delay=0.5) as bar,
    ):

        def show(step: Step) -> None:
            bar.total, bar.desc = step.total, step.doing
            bar.update(step.done - bar.n)

        results = compare(plan, arguments.output, show)
    for table in results.tables():
        print(plain_text(table, source_title(plan.source)), end="\n\n")
    if results.rows:
        log.info("The report is %s", arguments.output / PAGE)
    if results.cancelled:
        raise KeyboardInterrupt
    return int(not any(row.method in plan.methods and not row.error for row in results.rows))


def _plan(arguments: argparse.Namespace) -> Plan:
    if not arguments.input and not arguments.settings:
        raise PellucidError(f"give an INPUT, or --settings with the {SETTINGS} of a report")
    base = load_plan(arguments.settings) if arguments.settings else Plan("", {})
    names = " ".join([*arguments.methods, arguments.method or ""]).lower().replace(",", " ").split()
    shared, own = flags.given(arguments, flags.method_specs()), _own_values(arguments.set)
    return Plan(
        arguments.input or base.source,
        choose_methods(names, arguments.preset, shared, own, base.methods),
        arguments.label or (None if arguments.input else base.label),
        base.options.updated(flags.source_options(arguments)),
        base.extent.updated(flags.given(arguments, Extent.specs())),
    )


def _own_values(settings: list[str]) -> dict[str, dict[str, str]]:
    values: dict[str, dict[str, str]] = defaultdict(dict)
    for setting in settings:
        target, equals, value = setting.partition("=")
        method, dot, name = target.strip().lower().partition(".")
        if not (equals and dot):
            raise PellucidError(f"--set {setting}: write it as METHOD.NAME=VALUE, like dcp.patch=9")
        values[method][name.replace("-", "_")] = value
    return values
