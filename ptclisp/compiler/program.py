"""A program that is ready to run."""

from collections.abc import Collection
from time import thread_time
from typing import Any

from ..errors import LispError, Source, too_deep
from ..limits import DEFAULT_LIMITS, Limits
from ..runtime.tools import unknown_tool
from ..syntax.reader import ListForm, Name, read
from . import forms as _declared  # noqa: F401
from .analyzer import Analyzer
from .names import Names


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

    `defined` holds the names that earlier evaluations in a session have defined. The names in `tools` and
    `data` serve only as suggestions for a name that is not found.
    """

    def __init__(
        self,
        source: str,
        name: str = "<program>",
        bundle: Any = None,
        defined: Collection[str] = (),
        limits: Limits = DEFAULT_LIMITS,
        tools: Collection[str] = (),
        data: Collection[str] = (),
    ) -> None:
        started = thread_time()  # not the wall's clock, which other threads use up too
        self.source = Source(name, source)
        self.bundle = bundle
        forms = read_source(self.source, limits)
        self._names = names = Names(
            bundle.exports if bundle else {}, defined, forms if "def" in source else []
        )
        names.offered = tools, data
        analyzer = Analyzer(self.source, names, limits, started)
        try:
            self.body = analyzer.body(forms)
        except RecursionError:
            raise too_deep().passed(analyzer.site()) from None
        self._forms = forms
        self.tool_sites = names.tools
        self.padding = (None,) * (analyzer.scope.size - 1)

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

    def require_tools(self, granted: Collection[str]) -> None:
        for name, form in self.tool_sites.items():
            if name not in granted:
                raise unknown_tool(name, granted).passed((self.source, form.at, None))
