"""`ptc eval`: run an experiment on a project, or report on one that was run."""

import argparse
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ptclisp
from ptclisp.codec import JsonError, decode
from ptclisp.hints import one_of

from ...agents import experiments
from ...analysis.errors import EvidenceError
from ...analysis.locations import find_home
from ...analysis.reports.costs import dollars
from ...kernel.errors import KernelError
from ..options import add_host, add_path, whole_number
from ..progress import Progress
from ..refusal import Refusal, bad_arguments
from ..reports.experiment import show_experiment
from ..reports.filters import add_filters, chosen_filters
from ..screen import Screen
from ..signals import ending_in_order
from ..terminal import counted, note, say, say_json

if TYPE_CHECKING:
    from ...agents.experiments import Arm, Case, ExperimentProgress, ExperimentReport

_SHOWN_CHARS = 400


def configure(parser: argparse.ArgumentParser) -> None:
    add_path(parser)
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    source("--cases", metavar="FILE", help="JSON Lines or CSV, each case with an id, an input and an expect")
    source("--cases-from-runs", action="store_true", help="make a case of each run that the filters select")
    source("--report", metavar="NAME", nargs="?", const="latest", help="run nothing: report on an experiment")
    add = parser.add_argument
    add(
        "--arm",
        metavar="NAME[=CHANGE]",
        action="append",
        default=[],
        help="an arm; the first is the baseline. CHANGE is a prelude's file, model:ALIAS, or OPTION:VALUE "
        "as in max_turns:4. Name an arm again to add a change",
    )
    add(
        "--every-arm",
        metavar="CHANGE",
        action="append",
        default=[],
        help="a change that comes first in every arm, such as model:live; repeatable",
    )
    add("--repeat", metavar="N", type=whole_number(1, 100_000), default=1, help="trials of a case in an arm")
    add("--score", metavar="FILE", help="score with (score output case) of FILE.clj or FILE.py[:FUNCTION]")
    add("--max-cost", metavar="DOLLARS", type=_dollars, help="the most that all the trials together may cost")
    add("--jobs", metavar="N", type=whole_number(1, 1_024), help="trials at once (default: 4)")
    add("--experiment", metavar="NAME", help="name the experiment, or carry on the one of this name")
    add("--fresh", action="store_true", help="begin again, even if the same experiment is unfinished")
    add("--save-cases", metavar="FILE", help="run nothing: write the cases to this new JSON Lines file")
    add("--writes", action="store_true", help="make cases of runs that made writes too")
    add("--json", action="store_true", help="answer with one JSON object")
    add("--all", action="store_true", help="show every changed case and every name")
    add("--private", action="store_true", help="show the names that a model wrote in private runs")
    add = parser.add_argument_group("thresholds: print the report, and then exit with 9 unless").add_argument
    add("--require", choices=("better", "not-worse"), help="each candidate is so on passes, beyond chance")
    add("--fail-under", metavar="PERCENT", type=_percentage, help="each candidate passes this often")
    add(
        "--fail-if",
        metavar="FORM",
        action="append",
        default=[],
        help="this Lisp form is false or empty, with the JSON report as *1; repeatable",
    )
    add_host(parser)
    add_filters(parser)


def run(args: argparse.Namespace) -> int:
    with _refusing_a_bad_form():  # now, so that a slip in one costs no experiment
        for form in args.fail_if:
            ptclisp.compile(form, name="<fail-if>")
    _check_modes(args)
    if args.report:
        report = experiments.read_report(_find(args.path, args.report), private=args.private)
    elif args.save_cases:
        cases = _cases(args)
        experiments.write_cases(args.save_cases, cases)
        say(f"Wrote {counted(len(cases), 'case')} to {args.save_cases}.")
        return 0
    else:
        report = _experiment(args)
    if args.json:
        say_json(report.as_json())
    else:
        show_experiment(Screen(args.all), report, args.path)
    sys.stdout.flush()
    if not (report.finished or args.report):
        raise _out_of_money(report)
    _apply_thresholds(args, report)
    return 0


def _check_modes(args: argparse.Namespace) -> None:
    if not args.cases_from_runs and (args.writes or _has_filters(args)):
        message = "the filters and --writes choose recorded runs. Add --cases-from-runs, or drop them."
        if args.model:
            message += f" To run on another model, write --every-arm model:{args.model}"
    elif args.report and (args.arm or args.score or args.save_cases or args.every_arm or args.experiment):
        message = "--report runs nothing, so it takes no arm, model or scorer. Drop those, or give --cases."
    elif args.require and not args.report and len(_arms(args.arm, [])) < 2:
        message = "--require compares arms, so give two: --arm baseline --arm candidate=FILE.clj"
    else:
        return
    raise bad_arguments(message, "conflicting_arguments")


def _has_filters(args: argparse.Namespace) -> bool:
    parser = argparse.ArgumentParser()
    add_filters(parser)
    return any(getattr(args, name) != default for name, default in vars(parser.parse_args([])).items())


def _experiment(args: argparse.Namespace) -> "ExperimentReport":
    arms = _arms(args.arm, args.every_arm)
    cases = _cases(args)
    with _saying_how_to_go_on(), ending_in_order(), Progress("trials") as progress:
        return experiments.run_experiment(
            args.path,
            cases,
            arms,
            repeat=args.repeat,
            score=args.score,
            max_cost=args.max_cost,
            jobs=args.jobs,
            name=args.experiment,
            fresh=args.fresh,
            host_config=args.host_config,
            env_file=args.env_file,
            private=args.private,
            on_progress=lambda now: _show_progress(progress, now),
        )


def _show_progress(progress: Progress, now: "ExperimentProgress") -> None:
    if now.trial is None and now.done:
        note(f"Carrying on {now.name}: {now.done:,} of {now.planned:,} trials are done.")
    progress.tell(f"{now.done:,} of {now.planned:,}, {dollars(now.spent_microusd)}")


@contextmanager
def _saying_how_to_go_on() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        with suppress(OSError):  # after SIGHUP there may be no terminal to write to
            note("The scores so far are kept. The same command carries on from here.")
        raise


def _cases(args: argparse.Namespace) -> "list[Case]":
    if not args.cases_from_runs:
        return experiments.read_cases(args.cases)
    from ...agents.experiments.recorded_cases import recorded_cases
    from ...analysis.evidence import open_traces
    from ...analysis.locations import locate
    from ...analysis.running.home_store import home_store

    try:
        evidence = open_traces(locate(args.path).traces)
        run_ids = [run.run_id for run in evidence.work(chosen_filters(args, evidence))]
    except EvidenceError as error:
        raise Refusal(f"eval/{error.code}", error.message) from None
    store = home_store(find_home(args.path), None, args.host_config, args.env_file)
    found = recorded_cases(store, run_ids, args.writes)
    if found.note:
        note(found.note)
    return found.cases


def _arms(words: list[str], shared: list[str]) -> "dict[str, Arm]":
    base = experiments.Arm()
    for change in shared:
        base = _changed(base, change, f"--every-arm {change}")
    arms: dict[str, Arm] = {}
    for word in words or ["baseline"]:
        name, equals, change = word.partition("=")
        if not equals and name in arms:
            raise bad_arguments(f"--arm {name} is given twice. Give each arm a name of its own.")
        if not equals and (name.endswith(".clj") or ":" in name):
            raise bad_arguments(f"--arm {word}: name the arm first, as in --arm candidate={word}")
        arm = arms.get(name, base)
        arms[name] = _changed(arm, change, f"--arm {word}") if equals else arm
    return arms


def _changed(arm: "Arm", change: str, given: str) -> "Arm":
    if not change:
        raise bad_arguments(f"{given}: a change is a prelude's file, model:ALIAS or OPTION:VALUE.")
    option, colon, text = change.partition(":")
    if not colon or os.path.exists(change):
        return replace(arm, preludes=[*arm.preludes, change])
    if option == "model":
        return replace(arm, model=text)
    return replace(arm, options={**arm.options, option: _option_value(text)})


def _option_value(text: str) -> Any:
    try:
        return decode(text)
    except JsonError:
        return text


def _find(project: str, name: str) -> Path:
    """`name` is that of an experiment, `latest`, or the path of its file."""
    if os.path.isfile(name):
        return Path(name)
    root = find_home(project).root
    files = {path.stem: path for path in experiments.experiment_files(root)}
    if not files:
        raise bad_arguments(f"{root} holds no experiment. Run one with --cases FILE.", "file_not_found")
    if name == "latest":
        return next(iter(files.values()))
    if name not in files:
        hint = one_of(name, files, "The experiments")
        raise bad_arguments(f"there is no experiment {name}.{hint}", "file_not_found")
    return files[name]


def _out_of_money(report: "ExperimentReport") -> KernelError:
    message = (
        f"the budget of {dollars(report.budget_microusd or 0)} has no room for another trial, after "
        f"{dollars(report.spent_microusd)}. Give the same command a higher --max-cost to carry on."
    )
    return KernelError("runtime_limit_exceeded", message)


def _apply_thresholds(args: argparse.Namespace, report: "ExperimentReport") -> None:
    if not (args.require or args.fail_under is not None or args.fail_if):
        return
    shortfalls = report.shortfalls(args.require, args.fail_under)
    for form in args.fail_if:
        from ..repl.thresholds import NOTHING

        session = ptclisp.Session(data={"report": report.as_json()})
        session.run("data/report")
        with _refusing_a_bad_form():
            found = session.run(form, name="<fail-if>").text
        if found not in NOTHING:
            shortfalls.append(f"{form} is {found[:_SHOWN_CHARS]}")
    if shortfalls:
        raise Refusal("threshold/crossed", "\n".join(shortfalls))


@contextmanager
def _refusing_a_bad_form() -> Iterator[None]:
    try:
        yield
    except ptclisp.LispError as error:
        raise bad_arguments(error.report()) from None


def _dollars(text: str) -> float:
    with suppress(ValueError):
        if 0 < (amount := float(text)) < math.inf:
            return amount
    raise argparse.ArgumentTypeError("must be a number of dollars above 0, such as 2.50")


def _percentage(text: str) -> float:
    with suppress(ValueError):
        amount = float(text.removesuffix("%"))
        # Whoever writes 0.9 means 90, and would get a threshold that never fails.
        if 1 < amount <= 100 or (text.endswith("%") and 0 <= amount <= 1):
            return amount
    raise argparse.ArgumentTypeError("must be a percentage up to 100, such as 90")
