"""Compiling a file, and its examples, without running either."""

import re
from pathlib import Path

from ptclisp.engine import Bundle, Component, Program, compile_bundle, defined_name, expects_error, read
from ptclisp.errors import LispError, Source

from ...kernel.errors import KernelError
from .files import Workspace
from .statements import fake_program, read_statements
from .suite import Suite, UnusableFile, problem

MAX_PROBLEMS = 20
_EMPTY = "[& _]0)"


def check(workspace: Workspace, path: Path) -> list[UnusableFile]:
    """The first error of each function and each example, up to `MAX_PROBLEMS`."""
    errors: list[LispError | KernelError] = []
    try:
        suite = Suite(workspace, path)
        if bundle := _compile(suite.components(), errors):
            _compile_examples(suite, bundle, errors)
    except (LispError, KernelError) as error:
        errors.append(error)
    found = (_as_written(workspace, problem(error, path), error) for error in errors)
    return list(dict.fromkeys(found))[:MAX_PROBLEMS]


def _as_written(workspace: Workspace, found: UnusableFile, error: LispError | KernelError) -> UnusableFile:
    """An excerpt quotes the file, and not a function that `_compile` emptied on the same line."""
    place = error.position if isinstance(error, LispError) else None
    if not place or _EMPTY not in found.report:
        return found
    text = workspace.text(Path(place.file))
    offset = sum(len(line) + 1 for line in text.split("\n")[: place.line - 1]) + place.column - 1
    lines = found.report.split("\n")
    lines[1:3] = [Source(place.file, text).excerpt(offset)]
    return found._replace(report="\n".join(lines))


def _compile(components: list[Component], errors: list[LispError | KernelError]) -> Bundle | None:
    """The compiler stops at an error, so the function that holds it is emptied, and it starts again."""
    while len(errors) < MAX_PROBLEMS:
        try:
            return compile_bundle(components)
        except LispError as error:
            errors.append(error)
            mended = [_without_fault(component, error) for component in components]
            if mended == components:
                break
            components = mended
    return None


def _without_fault(component: Component, error: LispError) -> Component:
    place = error.position
    text = component.source
    if place and place.file == component.file and error.reason != "parse_error":
        for form in read(text):
            if (name := defined_name(form)) and "defn" in form[0].text and form.at <= place.offset < form.end:
                # What follows keeps its line and column.
                first, *rest = text[form.at : form.end].split("\n")
                blanks = [" " * len(line) for line in rest]
                empty = "\n".join([f"({form[0].text} {name}{_EMPTY}".ljust(len(first)), *blanks])
                return component._replace(source=text[: form.at] + empty + text[form.end :])
    return component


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
