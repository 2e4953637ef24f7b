"""`ptc show`: one run, from its timeline to the cause of its failure."""

import argparse

from ..reports.source import RUN_HELP, add_source, opened
from ..reports.story import show_story
from ..screen import Screen
from ..terminal import say_json

# After one of these, the journal may have a way on.
_RESUMABLE = ("approval_required", "interrupted", "resume_diverged")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", metavar="RUN", nargs="?", default="latest", help=f"{RUN_HELP} (default: latest)"
    )
    parser.add_argument("--all", action="store_true", help="show every step, and every text whole")
    parser.add_argument("--alone", action="store_true", help="show just this run of a resumed chain")
    add_source(parser, records=True)


def run(args: argparse.Namespace) -> int:
    with opened("show", args, args.run) as source:
        story = source.story(args.run, args.alone)
        if args.json:
            say_json(story.as_json() | source.left_out())
        else:
            show_story(Screen(args.all), story, source.way_to_records())
            if story.run.status == "open" or story.run.item["terminal_reason"] in _RESUMABLE:
                from ..reports.waiting import show_what_waits

                show_what_waits(story.run, source.location, args.project, arguments=source.private)
    return 0
