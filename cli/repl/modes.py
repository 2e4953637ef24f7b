"""Opening the session that the command line chooses, once it has the right to show what that holds."""

import argparse
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ptclisp.hints import one_of

from ...analysis.session import ProfileSession, RecordedSession
from ...kernel import Application, Kernel
from ..progress import reading
from ..refusal import Refusal, bad_arguments
from .scratch import LIMITS

if TYPE_CHECKING:
    from ...analysis.profiles import Profile

_TELEMETRY = "telemetry-analysis-v1"


def open_session(args: argparse.Namespace, data: Mapping[str, Any], at_prompt: bool) -> RecordedSession:
    if args.profile is not None:
        profile = find_profile(args.profile)
        return _open_profile(args, profile, _resources(args, profile), data, at_prompt)
    if args.traces is not None:
        from ...analysis.profiles import operator_profile

        given = {"traces": args.traces, "inspection": args.inspection}
        resources = {name: path for name, path in given.items() if path}
        profile = operator_profile(private="inspection" in resources)
        return _open_profile(args, profile, resources, data, at_prompt)

    def build() -> Kernel:
        kernel = _application_kernel(args) if args.manifest or args.project else _scratch_kernel(args)
        if kernel.private and not (args.private_terminal and at_prompt):
            raise _forbidden(
                "this application is private, so its values may reach only a prompt on a terminal. "
                "Give --private-terminal, with no -e, script or pipe."
            )
        if not kernel.private:
            _refuse_private_flags(args, "this session")
        return kernel

    return RecordedSession(build, mission=args.mission, data=data, trace=args.trace)


def find_profile(name: str) -> "Profile":
    if name == _TELEMETRY:
        from ...telemetry.profile import PROFILE

        return PROFILE
    from ...analysis.profiles import PROFILES

    if name not in PROFILES:
        raise _forbidden(
            f"there is no profile {name}.{one_of(name, [*PROFILES, _TELEMETRY], 'The profiles')}"
        )
    return PROFILES[name]


def _scratch_kernel(args: argparse.Namespace) -> Kernel:
    application = Application(limits=LIMITS, labels={"tags": {"mode": "repl"}})
    for path in args.prelude or ():
        from ...kernel import load_prelude

        application = load_prelude(path, application)
    return Kernel(application, ceilings=LIMITS)


def _application_kernel(args: argparse.Namespace) -> Kernel:
    from ...analysis.running.assembly import load_kernel, open_project

    return load_kernel(
        open_project(args.manifest or args.project, args.host_config),
        preludes=args.prelude or (),
        mission=args.mission,
        for_session=True,
        host_config=args.host_config,
        env_file=args.env_file,
    )


def _open_profile(
    args: argparse.Namespace,
    profile: "Profile",
    resources: Mapping[str, Any],
    data: Mapping[str, Any],
    at_prompt: bool,
) -> RecordedSession:
    _authorize(args, profile, at_prompt)
    files = {role: getattr(args, role) for role in ("output", "private_output")}
    with reading() as progress:
        return ProfileSession(
            profile,
            resources,
            runs=args.run,
            preludes=args.prelude or (),
            data=data,
            trace_directory=args.session_trace_dir,
            outputs={role: os.path.dirname(path) or "." for role, path in files.items() if path},
            progress=progress,
        )


def _authorize(args: argparse.Namespace, profile: "Profile", at_prompt: bool) -> None:
    """The flags guard against accidents. Whoever can run this command can read the files themselves."""
    subject = "--inspection" if profile.operator else profile.id
    if not profile.private:
        _refuse_private_flags(args, "--traces without --inspection" if profile.operator else subject)
    elif args.output:
        raise _forbidden(f"{subject} gives private values. Use --private-output in place of --output.")
    elif profile.operator:
        if not (args.private_unattended or (sys.stdout.isatty() and sys.stderr.isatty())):
            raise _forbidden(
                "--inspection shows prompts and payloads, and the output is not going to a terminal. "
                "If it may go there, add --private-unattended."
            )
    elif args.continue_on_error:
        raise _forbidden(f"{subject} stops at the first failure. Leave out --continue-on-error.")
    elif not (args.private_terminal if at_prompt else args.private_unattended):
        raise _forbidden(
            f"{subject} shows private data. At a prompt on a terminal, give --private-terminal; "
            "with -e, a script, a pipe or --format jsonl, give --private-unattended."
        )


def _refuse_private_flags(args: argparse.Namespace, subject: str) -> None:
    if args.private_terminal or args.private_unattended:
        flag = "--private-terminal" if args.private_terminal else "--private-unattended"
        raise _forbidden(f"{subject} reads no private data. Leave out {flag}.")


def _resources(args: argparse.Namespace, profile: "Profile") -> dict[str, Any]:
    resources: dict[str, Any] = {}
    for pair in args.resource or ():
        name, _, path = pair.partition("=")
        if not (name and path):
            raise bad_arguments(f"--resource takes NAME=DIR, such as traces=.ptc/traces, but got {pair}.")
        if name in resources:
            raise bad_arguments(f"--resource {name} is given twice. Keep one.")
        resources[name] = os.path.expanduser(path)
    if args.project:
        from ...analysis.locations import find_home
        from ...analysis.store.publication.layout import kept_directories

        kept = kept_directories(find_home(args.project).artifacts)
        return {name: kept[name] for name in profile.resources if name in kept} | resources
    return resources


def _forbidden(message: str) -> Refusal:
    return Refusal("repl/command_failed", message)
