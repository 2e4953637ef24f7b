"""`ptc prune`: say which old runs will go, and then remove them."""

import argparse
import sys
from collections import Counter
from datetime import datetime

from ...analysis.errors import EvidenceError
from ...analysis.locations import find_home
from ...analysis.pruning.inventory import StoredWork
from ...analysis.pruning.pruner import PrunePlan, Pruner
from ...analysis.running.home_store import home_store
from ...analysis.store.publication.destinations import check_system
from ..asking import can_ask, confirmed
from ..options import add_host_files, add_journal, whole_number
from ..progress import reading
from ..refusal import Refusal, bad_arguments
from ..reports.filters import time_argument
from ..screen import Screen
from ..signals import ending_in_order
from ..terminal import complain, counted, note, say, say_json

_LISTED = 20
_REASONS = {
    "waiting": "waiting for a decision (`ptc resume` lists them)",
    "running": "still running",
    "interrupted": "cut off, and perhaps to be resumed (--interrupted removes those too)",
    "damaged": "with a damaged trace or journal, which cannot tell whether it waits",
}


def configure(parser: argparse.ArgumentParser) -> None:
    place = parser.add_mutually_exclusive_group()
    place.add_argument(
        "path", metavar="PROJECT", nargs="?", help="a project or a store (default: the nearest)"
    )
    place.add_argument("--project", metavar="PATH", help="the same as PROJECT")
    parser.add_argument(
        "--older-than",
        metavar="TIME",
        type=time_argument(False),
        help="remove what ended before: 30d, a date",
    )
    parser.add_argument("--keep", metavar="N", type=whole_number(0, 999_999_999), help="keep the newest N")
    parser.add_argument("--interrupted", action="store_true", help="remove runs that were cut off too")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="list all that would go, and remove nothing")
    mode.add_argument("-y", "--yes", action="store_true", help="do not ask")
    parser.add_argument("--json", action="store_true", help="say what will go as one JSON object")
    add_host_files(parser)
    add_journal(parser)


def run(args: argparse.Namespace) -> int:
    if args.older_than is None and args.keep is None:
        raise bad_arguments("say which runs are to go: --older-than 30d, --keep 100, or both.")
    if "" in (args.path, args.project):  # which would mean whichever store is nearest
        raise bad_arguments("the project is empty text. Is a shell variable unset?")
    check_system("store")
    try:
        home = find_home(args.project or args.path)
        store = home_store(home, args.journal, args.host_config, args.env_file)
        pruner = Pruner(home.root, store.journals, interrupted=args.interrupted)
        with reading() as progress:
            plan = pruner.plan(
                args.older_than and datetime.fromisoformat(args.older_than), args.keep, progress
            )
    except EvidenceError as error:
        raise Refusal(f"prune/{error.code}", error.message.replace(", or --traces DIR", "")) from None
    except OSError as error:
        raise Refusal("prune/source_unavailable", f"{error}. Nothing was removed.") from None
    if args.json:
        say_json(_as_json(plan))
    else:
        _show(plan, str(home.root), whole=args.dry_run)
    sys.stdout.flush()
    if args.dry_run or not plan.removed:
        return 0
    if not (args.yes or can_ask()):
        raise bad_arguments("nothing was removed, since nobody can be asked here. Add --yes.")
    if not (args.yes or confirmed(f"Remove {counted(len(plan.removed), 'run')} for good?")):
        note("Nothing was removed.")
        return 0
    _remove(pruner, plan.removed)
    return 0


def _remove(pruner: Pruner, doomed: list[StoredWork]) -> None:
    removed = 0
    spared: Counter[str] = Counter()
    try:
        with ending_in_order():
            for work in doomed:
                if reason := pruner.remove(work):
                    spared[reason] += 1
                else:
                    removed += 1
            pruner.remove_unused_attachments()
    except OSError as error:
        raise Refusal("prune/removal_failed", f"{error}. Put that right, and prune again.") from None
    finally:
        note(f"Removed {counted(removed, 'run')}.")
    for reason, count in spared.items():
        complain(f"kept {counted(count, 'run')} after all: {_REASONS[reason]}.", "warning")


def _show(plan: PrunePlan, root: str, whole: bool) -> None:
    listed = plan.removed if whole else plan.removed[-_LISTED:]
    if listed:
        Screen().table([_row(work) for work in listed], right="files size")
    if older := len(plan.removed) - len(listed):
        say(f"… and {counted(older, 'older run')} (--dry-run lists them all)")
    size = _size(sum(work.size for work in plan.removed))
    say(f"To remove from {root}: {len(plan.removed):,} of {counted(plan.total, 'run')}, {size}.")
    for reason, kept in plan.kept.items():
        say(f"Kept: {counted(len(kept), 'run')} {_REASONS[reason]}.")


def _row(work: StoredWork) -> dict[str, str]:
    status = work.status or "no trace"
    return {
        "run": work.run_id,
        "ended (UTC)": f"{work.last_active:%Y-%m-%d %H:%M:%S}",
        "status": f"{status}, a chain of {len(work.run_ids):,}" if len(work.run_ids) > 1 else status,
        "files": f"{len(work.files):,}",
        "size": _size(work.size),
    }


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:,.1f} kB"


def _as_json(plan: PrunePlan) -> dict[str, object]:
    return {
        "remove": [
            {"run_id": work.run_id, "chain": work.run_ids, "bytes": work.size} for work in plan.removed
        ],
        "kept": {reason: [work.run_id for work in kept] for reason, kept in plan.kept.items()},
        "total": plan.total,
    }
