"""Command-line flags, made from declared parameters."""

import argparse
from collections.abc import Mapping
from typing import Any

from pellucid.drivers.options import SourceOptions
from pellucid.processing import Pipeline
from pellucid.processing.parameters import Choice, Number, Spec, Switch, flag_name
from pellucid.processing.presets import load_preset
from pellucid.processing.registry import DEFAULT_METHOD, method_names, method_type


def add_flags(parser: argparse.ArgumentParser, title: str, specs: Mapping[str, Spec]) -> None:
    """One flag for each parameter. Values stay text: the parameters' own class checks them."""
    group = parser.add_argument_group(title)
    for name, spec in specs.items():
        text = spec.help
        if isinstance(spec, Number):
            text += f" ({spec.low:g} to {spec.high:g} {spec.unit}".rstrip() + ")"
        if isinstance(spec, Choice):
            text += f" ({', '.join(spec.choices)})"
        how: dict[str, Any] = {"metavar": "N" if isinstance(spec, Number) else name.upper()}
        if isinstance(spec, Switch):
            how = {"action": argparse.BooleanOptionalAction}
        group.add_argument(flag_name(name), help=text.replace("%", "%%"), **how)


def given(arguments: argparse.Namespace, specs: Mapping[str, Spec]) -> dict[str, Any]:
    """The values of those flags that the user gave."""
    return {name: value for name in specs if (value := getattr(arguments, name)) is not None}


def add_source_flags(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, "source", SourceOptions.specs())


def source_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Keywords for `open_source`."""
    return given(arguments, SourceOptions.specs())


def add_method_flags(parser: argparse.ArgumentParser) -> None:
    """Call it after `add_source_flags`: a flag that both take, as --seed, is added there."""
    parser.add_argument(
        "--method",
        type=str.lower,
        help=f"{', '.join(method_names())} (default: {DEFAULT_METHOD})",
    )
    parser.add_argument("--preset", help="a preset file, or a shipped name such as paper")
    taken = set(SourceOptions.specs())
    for name in method_names():
        specs = method_type(name).parameters_type.specs()
        if fresh := {key: spec for key, spec in specs.items() if key not in taken}:
            add_flags(parser, f"parameters of {name}", fresh)
            taken.update(fresh)


def method_specs() -> dict[str, Spec]:
    """The parameters of every method."""
    kinds = (method_type(name).parameters_type for name in method_names())
    return {key: spec for kind in kinds for key, spec in kind.specs().items()}


def make_pipeline(arguments: argparse.Namespace) -> Pipeline:
    own = load_preset(arguments.preset, arguments.method).parameters.specs()
    of_source = SourceOptions.specs().keys() - own.keys()
    specs = {key: spec for key, spec in method_specs().items() if key not in of_source}
    return Pipeline(arguments.method, preset=arguments.preset, **given(arguments, specs))
