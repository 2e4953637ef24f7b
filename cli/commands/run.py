"""`ptc run`: the value on stdout; prints and failures on stderr."""

import argparse

from ..options import add_application, add_destinations, application_options
from ..refusal import bad_arguments
from ..running import carry_out


def configure(parser: argparse.ArgumentParser) -> None:
    add_application(parser)
    parser.add_argument(
        "--tag", metavar="KEY=VALUE", action="append", default=[], help="tag the run; repeatable"
    )
    add_destinations(parser)
    parser.add_argument(
        "--record-fixtures", metavar="FILE", help="keep the models' replies in this new file, for llm_replay"
    )
    replay = parser.add_argument_group("replay")
    replay.add_argument(
        "--replay",
        metavar="RUN",
        help="take every answer from this earlier run: latest, an ID or its start, or an artifact",
    )
    replay.add_argument(
        "--live", choices=("model", "tools"), help="but really ask the model, or call the tools that read"
    )
    replay.add_argument("--writes", action="store_true", help="with --live tools, make the writes too")


def run(args: argparse.Namespace) -> int:
    if args.live and args.replay is None:
        raise bad_arguments("--live needs --replay RUN, such as --replay latest.", "conflicting_arguments")
    if args.writes and args.live != "tools":
        raise bad_arguments("--writes needs --replay RUN --live tools.", "conflicting_arguments")
    keywords = {"tags": _tags(args.tag), "replay": args.replay, "live": args.live, "writes": args.writes}
    return carry_out(args, application_options(args) | keywords)


def _tags(pairs: list[str]) -> dict[str, str]:
    tags: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise bad_arguments(f"--tag {pair}: write KEY=VALUE, as in --tag cohort=candidate.")
        if tags.setdefault(key, value) != value:
            raise bad_arguments(f"--tag {key} is given two values. Keep one.", "conflicting_arguments")
    return tags
