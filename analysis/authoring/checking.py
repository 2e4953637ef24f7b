"""Compiling a file, and its examples, without running either."""

import re
from pathlib import Path

from ptclisp.engine import Bundle, Program, draft_bundle, expects_error
from ptclisp.errors import LispError

from ...kernel.errors import KernelError
from .files import Workspace
from .statements import fake_program, read_statements
from .suite import Suite, UnusableFile, problem

MAX_PROBLEMS = 20


def check(workspace: Workspace, path: Path) -> list[UnusableFile]:
    """What is wrong with each definition and each example, up to `MAX_PROBLEMS`."""
    errors: list[LispError | KernelError] = []
    try:
        suite = Suite(workspace, path)
        bundle = draft_bundle(suite.components())
        errors += bundle.problems
        _compile_examples(suite, bundle, errors)
    except (LispError, KernelError) as error:
        errors.append(error)
    found = (problem(each, path) for error in errors for each in _apart(error))
    return list(dict.fromkeys(found))[:MAX_PROBLEMS]


def _apart(error: LispError | KernelError) -> list[LispError] | list[KernelError]:
    """Each problem has a report of its own here."""
    if not isinstance(error, LispError):
        return [error]
    problems = error.problems
    error.later_problems = ()
    return problems


def _compile_examples(suite: Suite, bundle: Bundle, errors: list[LispError | KernelError]) -> None:
    own = {each.name for each in bundle.definitions.values() if each.namespace == suite.namespace}
    for group in suite.groups:
        read_statements(group.steps, suite.path)
        if not any(step.expected is not None or step.is_statement for step in group.steps):
            Program(suite.text, str(suite.path), bundle)  # a script: one program, as the REPL loads it
            continue
        defined = set(own)
        for step, source in suite.code(group):
            try:
                if step.is_statement:
                    if step.head == "fake":
                        fake_program(step, suite.path, bundle, defined)
                elif not expects_error(step.expected or ""):
                    Program(source, str(suite.path), bundle, defined)
            except LispError as error:
                errors.append(error)
            defined.update(re.findall(r"\(def(?:n-?|once)?\s+([^\s()\[\]]+)", step.text))
            if len(errors) >= MAX_PROBLEMS:
                return
