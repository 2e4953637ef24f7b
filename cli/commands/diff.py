"""`ptc diff`: two runs side by side."""

import argparse

from ...analysis.reports.comparison import compare
from ..reports.comparison import show_comparison
from ..reports.source import RUN_HELP, add_source, opened
from ..screen import Screen
from ..terminal import say_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "a", metavar="A", nargs="?", default="latest~1", help=f"{RUN_HELP} (default: latest~1)"
    )
    parser.add_argument("b", metavar="B", nargs="?", default="latest", help="the other (default: latest)")
    parser.add_argument("--all", action="store_true", help="compare every step, and show every text whole")
    parser.add_argument("--alone", action="store_true", help="compare just these runs of resumed chains")
    add_source(parser, records=True)


def run(args: argparse.Namespace) -> int:
    with opened("diff", args, args.a) as source:
        a = source.story(args.a, args.alone)
        b = source.story(args.b, args.alone)
        comparison = compare(a, b, routine=args.all)
        if args.json:
            say_json(comparison.as_json() | source.left_out())
        else:
            show_comparison(Screen(args.all), comparison, source.way_to_records())
    return 0
