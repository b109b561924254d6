"""`pellucid [SOURCE]`: the window."""

import argparse
import gc

from pellucid.app import flags
from pellucid.drivers.options import SourceOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a path, sim:mono, sim:color, camera or camera:SERIAL (default: the last one)",
    )
    flags.add_source_flags(parser)
    flags.add_method_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    options = flags.source_options(arguments)
    SourceOptions().updated(options)  # A wrong flag fails here, before there is a window.
    pipeline = flags.make_pipeline(arguments)
    tuned = arguments.preset or pipeline.parameters != type(pipeline.parameters)()

    gc.disable()  # It would take a tenth of the start. `launch` resumes it.
    from pellucid.app.window.launch import launch

    launch(arguments.source, options, pipeline if tuned or arguments.method else None)
