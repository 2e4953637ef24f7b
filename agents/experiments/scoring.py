"""Scorers: functions of a run's output and its case, which give true, false, or a number from 0 to 1."""

import inspect
import os
import runpy
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, SupportsFloat

import ptclisp
from ptclisp.hints import one_of

from ...analysis.store.files import StrPath
from ...kernel.documents.files import read_text
from ...kernel.errors import KernelError
from .cases import Case
from .identity import digest_of

ScoreFunction = Callable[[Any, Case], Any]


class Scorer:
    """This one compares the output with what the case expects. `digest` is None for it alone.

    A scorer is pickled with each trial, and so leaves behind whatever it has loaded.
    """

    digest: str | None = None

    def score(self, value: Any, output: Any, case: Case) -> float:
        """`value` is the result as JSON data, and `output` as the agent's own type, if it has one."""
        if not case.has_expectation or (case.expect_text is not None and value == case.expect_text):
            return 1
        return float(_is_same(value, case.as_json()["expect"]))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_loaded"}


class _FunctionScorer(Scorer):
    def __init__(self, function: ScoreFunction) -> None:
        self._function = _taking_two(function, "score")
        self.digest = digest_of(function)

    def score(self, value: Any, output: Any, case: Case) -> float:
        return _called(self._function, output, case)


class _PythonFileScorer(Scorer):
    def __init__(self, path: Path, name: str) -> None:
        self._path = path.absolute()
        self._name = name
        self.digest = digest_of([read_text(path, "scorer_invalid"), name])
        _taking_two(self._loaded, f"{path}: {name}")

    @cached_property
    def _loaded(self) -> ScoreFunction:
        try:
            names = runpy.run_path(str(self._path))
        except Exception as error:
            raise _invalid(f"{self._path} cannot be loaded: {type(error).__name__}: {error}") from error
        if not callable(names.get(self._name)):
            functions = [name for name, value in names.items() if inspect.isfunction(value)]
            hint = one_of(self._name, functions, "Its functions")
            raise _invalid(f"{self._path} has no function {self._name}(output, case).{hint}")
        return names[self._name]

    def score(self, value: Any, output: Any, case: Case) -> float:
        return _called(self._loaded, output, case)


class _LispScorer(Scorer):
    def __init__(self, source: str, name: str) -> None:
        self._source = source
        self._name = name
        self.digest = digest_of(source)
        try:
            _ = self._loaded
        except ptclisp.LispError as error:
            raise _invalid(f"{name} must hold (defn score [output case] ...).\n{error.report()}") from None

    @cached_property
    def _loaded(self) -> ptclisp.Compiled:
        return ptclisp.compile(f"{self._source}\n(score data/output data/case)", name=self._name)

    def score(self, value: Any, output: Any, case: Case) -> float:
        verdict = self._loaded.run(data={"output": value, "case": case.as_json()}).value
        return _as_score(False if verdict is None else verdict)  # nil is how Lisp says no


def scorer_of(given: ScoreFunction | StrPath | None) -> Scorer:
    """From a function, `FILE.clj`, `FILE.py` or `FILE.py:NAME`. A file's function is `score` unless named."""
    if given is None:
        return Scorer()
    if callable(given):
        return _FunctionScorer(given)
    text = os.fspath(given)
    file, mark, name = text.rpartition(".py:")
    if mark:
        return _PythonFileScorer(Path(f"{file}.py"), name)
    if text.endswith(".py"):
        return _PythonFileScorer(Path(text), "score")
    return _LispScorer(read_text(Path(text), "scorer_invalid"), text)


def _taking_two(function: ScoreFunction, name: str) -> ScoreFunction:
    """Found now, and not once every trial has been paid for."""
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        raise _invalid(f"{name} must take two arguments: the output and the case.") from None
    return function


def _called(function: ScoreFunction, output: Any, case: Case) -> float:
    verdict = function(output, case)
    if inspect.iscoroutine(verdict):
        import asyncio

        verdict = asyncio.run(verdict)
    return _as_score(verdict)


def _as_score(verdict: Any) -> float:
    if isinstance(verdict, SupportsFloat) and 0 <= float(verdict) <= 1:
        return float(verdict)
    raise ValueError(f"a score is true, false or a number from 0 to 1, not {repr(verdict)[:80]}.")


def _is_same(value: Any, expected: Any) -> bool:
    """As JSON: 2 is 2.0, but true is not 1."""
    if isinstance(value, dict) and isinstance(expected, dict):
        return value.keys() == expected.keys() and all(_is_same(value[key], expected[key]) for key in value)
    if isinstance(value, list) and isinstance(expected, list):
        return len(value) == len(expected) and all(map(_is_same, value, expected))
    return value == expected and isinstance(value, bool) == isinstance(expected, bool)


def _invalid(message: str) -> KernelError:
    return KernelError("scorer_invalid", message)
