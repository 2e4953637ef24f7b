"""A program that is ready to run."""

from collections.abc import Collection, Iterator, Mapping
from time import thread_time
from typing import Any

from ..errors import LispError, Source, too_deep
from ..limits import DEFAULT_LIMITS, Limits
from ..runtime.tools import Tool, unknown_tool
from ..syntax.reader import ListForm, Name, read
from . import forms as _declared  # noqa: F401
from . import preflight
from .analyzer import Analyzer
from .arities import top_level_definitions
from .findings import Findings
from .names import Names
from .problems import MAX_PROBLEMS, as_one
from .survey import Survey


def read_source(source: Source, limits: Limits) -> list[Any]:
    text = source.text
    if type(text) is not str:
        raise TypeError(f"A program is a str, not {type(text).__name__}.")
    try:
        size = len(text) if text.isascii() or len(text) > limits.source_bytes else len(text.encode())
    except UnicodeError as error:
        site = source, getattr(error, "start", 0), None
        raise LispError("parse_error", "This is not valid Unicode text.").passed(site) from None
    if size > limits.source_bytes:
        message = f"{source.name} is longer than {limits.source_bytes:,} bytes. Pass large values as data."
        raise LispError("source_exceeded", message)
    return read(text, source.name)


class Program:
    """Read and analysed once, and then run any number of times, on any thread.

    `defined` holds what earlier evaluations in a session have defined. If the program has a problem of its
    own, the error also tells of those with the `tools` and `data` that it would get, where they are given.
    If it `is_last`, no later program can call or change what it defines.
    """

    def __init__(
        self,
        source: str,
        name: str = "<program>",
        bundle: Any = None,
        defined: Collection[str] = (),
        limits: Limits = DEFAULT_LIMITS,
        tools: Mapping[str, Tool] | None = None,
        data: Collection[str] | None = None,
        is_last: bool = False,
    ) -> None:
        started = thread_time()  # not the wall's clock, which other threads use up too
        self.source = Source(name, source)
        self.bundle = bundle
        forms = read_source(self.source, limits)
        self._names = names = Names(
            bundle.exports if bundle else {}, defined, forms if "def" in source else []
        )
        names.offered = tools or (), data or ()
        analyzer = Analyzer(self.source, names, limits, started)
        try:
            self.body = analyzer.top_level(forms)
        except RecursionError:
            raise too_deep().passed(analyzer.site()) from None
        except LispError as error:
            raise as_one([*analyzer.problems, error]) from None
        self._forms = forms
        self.tool_sites = names.tools
        self._tool_calls = analyzer.tool_calls
        self.data_sites = names.data_keys
        # Whether it may well run long: it has a function or a loop, or uses a prelude's, or reads data.
        self.may_be_long = analyzer.repeats or bool(names.used or names.data_keys)
        self.padding = (None,) * (analyzer.scope.size - 1)
        # The contracts of the last tools that the program was found to fit.
        self._fitted: preflight.Contracts | None = None
        self._found: Findings | None = None
        self._is_last = is_last
        problems = analyzer.problems
        definitions = top_level_definitions(self.body) if names.read else {}
        if is_last and definitions:
            names.find_constants(definitions)
        if analyzer.doubts.calls and analyzer.doubts.remain(definitions):
            problems += preflight.wrong_calls(self._findings, defined)
        if problems:
            if tools is not None:
                problems += self._tool_problems(tools, preflight.contracts_of(self.tool_sites, tools))
            raise as_one(problems + self._data_problems(data))

    @property
    def _findings(self) -> Findings:
        if self._found is None:
            names = self._names
            unused = names.defined.difference(names.read) if self._is_last else ()
            surveyor = Survey(self.source, names.exports, names.redefined, unused)
            self._found = preflight.survey(surveyor, [self.body])
        return self._found

    @property
    def terminal(self) -> bool:
        """Whether the program is one `return` or `fail` and nothing else."""
        forms = self._forms
        head = forms[0][0] if len(forms) == 1 and type(forms[0]) is ListForm and forms[0] else None
        return type(head) is Name and head.text in ("return", "fail") and not self._names.hides(head.text)

    @property
    def tools(self) -> set[str]:
        """The tools that the program names itself."""
        return set(self.tool_sites)

    @property
    def data_keys(self) -> set[str]:
        return set(self._names.data_keys)

    @property
    def prelude_calls(self) -> list[tuple[str, str]]:
        """The exported functions that the program names, each with its component."""
        exports = map(self._names.exports.__getitem__, sorted(self._names.used))
        return [(export.ref, export.component_id) for export in exports if export.kind == "function"]

    def locate(self, error: LispError) -> LispError:
        """An error that has no place of its own, such as one in the result, points at the last form."""
        at = getattr(self._forms[-1], "at", 0) if self._forms else 0
        return error if error.position else error.passed((self.source, at, None))

    def check(self, tools: Mapping[str, Tool], data: Collection[str], is_dry_run: bool = False) -> None:
        """Raise what is sure to go wrong with these tools and data."""
        problems = self._data_problems(data)
        if self.tool_sites:
            contracts = preflight.contracts_of(self.tool_sites, tools)
            if problems or is_dry_run or contracts != self._fitted:
                problems += self._tool_problems(tools, contracts, may_answer=not problems and not is_dry_run)
            if not problems:
                self._fitted = contracts
        if problems:
            raise as_one(problems)

    def _data_problems(self, data: Collection[str] | None) -> list[LispError]:
        if data is not None:
            for name in self.data_sites:
                if not preflight.is_given(name, data):
                    return preflight.missing_data(self._findings, data, self.data_sites)
        return []

    def _tool_problems(
        self, tools: Mapping[str, Tool], contracts: preflight.Contracts, may_answer: bool = False
    ) -> list[LispError]:
        """With `may_answer`, arguments that would only be refused in envelopes are left to be."""
        problems = list(self._unknown_tools(tools)) if len(contracts) < len(self.tool_sites) else []
        # An export may be a tool under another name.
        if not any(contracts.values()) or (not self._names.used and self._tool_calls.are_sound(contracts)):
            return problems
        found = self._findings
        problems += preflight.missing_fields(found, contracts)
        refused = preflight.refused_arguments(found, contracts, self.source)
        if (
            refused
            and may_answer
            and not problems
            and preflight.is_only_refused(found, contracts, self._names)
        ):
            return []
        return problems + refused

    def _unknown_tools(self, tools: Mapping[str, Tool]) -> Iterator[LispError]:
        unknown = [name for name in self.tool_sites if name not in tools]
        for name in unknown[:MAX_PROBLEMS]:
            yield unknown_tool(name, tools).passed((self.source, self.tool_sites[name].at, None))
