"""`ptc`: choose a command, import only that one, and turn every ending into an exit status."""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
import warnings
from contextlib import suppress
from types import ModuleType
from typing import NoReturn

from ptclisp.hints import did_you_mean, on_command_line

from ..kernel.errors import KernelError
from .refusal import Refusal, bad_arguments
from .terminal import complain

# Each name is a module in `commands/`.
COMMANDS = {
    "init": "create a project that runs as it is",
    "validate": "load and compile an application without running it",
    "run": "run an application and record its evidence",
    "resume": "decide the calls that a run waits for, and go on with it",
    "runs": "list recorded runs, or what each model cost",
    "show": "show one run: its timeline, and why it failed",
    "diff": "compare two runs step by step",
    "prune": "remove old runs, by age or by count",
    "eval": "run cases under several arms, and say which does better",
    "doctor": "check that an application's providers are ready",
    "models": "list the model aliases that a host file installs",
    "viewer": "browse recorded runs in a web browser",
    "mcp": "offer programs to an editor or another MCP client",
    "repl": "evaluate PTC-Lisp, alone or over recorded evidence",
    "test": "run the examples in preludes and test files",
    "check": "compile Lisp files without running them",
    "docs": "read the manual, or a prelude's reference",
    "transcript": "write one run's model conversation to a private file",
    "export": "write runs as Parquet tables or OpenTelemetry spans",
    "verify": "check traces and inspection artifacts offline",
    "import": "convert PtcRunner 0.13 evidence into a new directory",
    "telemetry": "record and query the run-telemetry registry",
}

INTERNAL_ERROR = 70
INTERRUPTED = 130
PIPE_CLOSED = 141
_ALLOCATIONS_BETWEEN_COLLECTIONS = 10_000


def main(argv: list[str] | None = None) -> int:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # started with it closed
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if argv is None:
        # The process is ours. What its imports make lasts to the end, so collecting among that is wasted:
        # as it is made, and once more at exit.
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    try:
        try:
            with on_command_line():
                return _dispatch(sys.argv[1:] if argv is None else argv)
        finally:
            sys.stdout.flush()
    except (KernelError, Refusal) as error:
        for problem in error.problems if isinstance(error, KernelError) else [error]:
            complain(f"{problem.phase}/{problem.code}: {problem.message}")
        return error.exit_status
    except KeyboardInterrupt:
        with suppress(OSError):  # after SIGHUP there may be no terminal to write to
            complain("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        _drop_unwritten_output()
        return PIPE_CLOSED
    except Exception as error:
        if os.environ.get("PTC_DEBUG"):
            raise
        complain(describe_fault(error))
        if isinstance(error, OSError):
            _drop_unwritten_output()
        return INTERNAL_ERROR


def _dispatch(argv: list[str]) -> int:
    if argv[:1] == ["help"]:
        argv = [*argv[1:2], "--help"]
    name = argv[0] if argv else "--help"
    if name in ("-h", "--help"):
        print(_overview())
        return 0
    if name in ("version", "--version"):
        from importlib.metadata import version

        print("ptc", version("ptclisp"))
        return 0
    command = _load(name)
    parser = _Parser(prog=f"ptc {name}", description=COMMANDS[name], allow_abbrev=False)
    command.configure(parser)
    args, extra = parser.parse_known_args(argv[1:])
    if extra:
        flag = extra[0].partition("=")[0]
        hint = did_you_mean(flag, list(parser._option_string_actions)) if flag.startswith("-") else ""
        raise bad_arguments(f"ptc {name} does not take {extra[0]}.{hint} See `ptc help {name}`.")
    with warnings.catch_warnings():  # such as an SDK's, that a model is retiring: without its source line
        warnings.showwarning = lambda message, *_, **__: complain(str(message), "warning")
        if getattr(args, "authorize_mcp", None):
            from .sign_in import sign_in

            sign_in(args)
        return command.run(args)


def _load(name: str) -> ModuleType:
    if name not in COMMANDS:
        message = f"ptc has no command {name}.{did_you_mean(name, list(COMMANDS))} See `ptc help`."
        raise bad_arguments(message, "invalid_command")
    return importlib.import_module(f".commands.{name}", __package__)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        code = "conflicting_arguments" if "not allowed with" in message else "invalid_arguments"
        raise bad_arguments(f"{message}. See `{self.prog} --help`.", code)


def _overview() -> str:
    width = max(map(len, COMMANDS))
    rows = "\n".join(f"  {name:<{width}}  {summary}" for name, summary in COMMANDS.items())
    return (
        "usage: ptc COMMAND [OPTIONS]\n\n"
        "Run PTC-Lisp workflows, and question the evidence they leave.\n\n"
        f"commands:\n{rows}\n\n"
        "`ptc help COMMAND` lists a command's options. Start with `ptc init hello && ptc run hello`."
    )


def describe_fault(error: Exception) -> str:
    """Say what broke without the exception's own text, which may quote private data."""
    if isinstance(error, OSError) and error.strerror:
        return f"internal/io_failed: {error.filename or 'input or output'}: {error.strerror}."
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    return (
        f"internal/internal_error: {type(error).__name__} at {place}. "
        "This is a bug in ptc; set PTC_DEBUG=1 to see the traceback."
    )


def _drop_unwritten_output() -> None:
    """Python flushes stdout once more as it exits, and would report the same failure."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
