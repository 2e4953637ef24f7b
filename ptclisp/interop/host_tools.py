"""The one adapter: a Python function as a name, a description, schemas, an effect and a call."""

import functools
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, overload

from ..convert import to_arguments
from ..runtime.budgets import FREE, Budget
from ..values.types import Value
from .frameworks import injected_arguments, is_foreign_tool
from .parameters import EMPTY, Parameters, parameters_of, result_annotation

if TYPE_CHECKING:
    from .tool_arguments import Checker

Effect = Literal["read", "write"]
Approval = bool | Callable[..., object]

_FEW_TOOLS = 32
# By the address of a framework's tool, since those cannot be hashed.
_foreign_parameters: dict[int, Parameters] = {}


class FrameworkTool(Protocol):
    """A tool object of Pydantic AI, LangChain or OpenAI's Agents SDK."""

    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str | None: ...


ToolLike = Callable[..., Any] | FrameworkTool
Tools = Mapping[str, ToolLike] | Iterable[ToolLike]


class FunctionTool(NamedTuple):
    """What `tool` makes. Python can still call it as it would the function."""

    function: Callable[..., Any]
    # Empty for a lambda or a callable object, until a dict of tools names it.
    name: str
    description: str
    effect: Effect
    parameters: Parameters
    approval: Approval = False

    @property
    def input_schema(self) -> dict[str, Any]:
        return self.checker.schema

    @property
    def output_schema(self) -> dict[str, Any] | None:
        """It describes the result to a model. No result is refused for differing from it."""
        parameters = self.parameters
        if parameters.result_schema is EMPTY:
            from .tool_types import result_schema

            parameters.result_schema = result_schema(parameters.result)
        return parameters.result_schema

    @property
    def checker(self) -> "Checker":
        """Built on first use, since it needs pydantic."""
        parameters = self.parameters
        if parameters.checker is None:
            from .tool_arguments import Checker

            parameters.checker = Checker(parameters)
        return parameters.checker

    def exported(self, rt: Budget, given: Value, max_bytes: int) -> tuple[dict[Any, Any], int]:
        """A program's map of arguments as plain data, and its size."""
        return to_arguments(self.checker.spelled(rt, given), max_bytes, rt)

    def keywords(self, arguments: dict[Any, Any], rt: Budget = FREE) -> dict[str, Any]:
        """Plain data as the function's keyword arguments, checked and built. Raises `ArgumentError`."""
        return self.checker.keywords(rt, arguments, f"tool/{self.name}")

    def invoke(self, /, **keywords: Any) -> Any:
        """Call it for a program, with what its framework would have filled in."""
        parameters = self.parameters
        if parameters.injected:
            keywords |= injected_arguments(parameters.injected, parameters.optional)
        return self.function(**keywords)

    def needs_approval(self, keywords: dict[str, Any]) -> Any:
        """A rule gets the arguments that it names. If its one parameter names none, it gets them all.

        A framework's rule gives its verdict as an awaitable.
        """
        rule = self.approval
        if not callable(rule):
            return rule
        from inspect import Parameter, signature

        own = signature(self.function).parameters
        defaults = {name: each.default for name, each in own.items() if each.default is not Parameter.empty}
        arguments = defaults | keywords
        wanted = signature(rule).parameters
        if any(each.kind is Parameter.VAR_KEYWORD for each in wanted.values()):
            return rule(**arguments)
        if len(wanted) == 1 and wanted.keys().isdisjoint([*own, *arguments]):
            return rule(arguments)
        return rule(**{name: value for name, value in arguments.items() if name in wanted})

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        """So that `inspect`, and a decorator around this, find the function's own signature."""
        return self.function

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def __get__(self, instance: Any, owner: Any = None) -> "FunctionTool":
        """As the decorator of a method, give the tool of the bound method."""
        bind = getattr(self.function, "__get__", None)
        if instance is None or bind is None:
            return self
        return self._calling(bind(instance, owner))

    def __repr__(self) -> str:
        return f"<tool {self.name or self.function!r}: {self.effect}>"

    def __reduce__(self) -> Any:
        import pkgutil

        module = getattr(self.function, "__module__", "")
        name = getattr(self.function, "__name__", "")
        if getattr(sys.modules.get(module), name, None) is self:  # a decorator has taken the function's name
            return pkgutil.resolve_name, (f"{module}:{name}",)
        options = {"name": self.name, "description": self.description, "effect": self.effect}
        return functools.partial(tool, approval=self.approval, **options), (self.function,)

    def _calling(self, function: Callable[..., Any]) -> "FunctionTool":
        return self._replace(function=function, parameters=parameters_of(function))


@overload
def tool(
    function: ToolLike,
    *,
    name: str | None = None,
    description: str | None = None,
    effect: Effect | None = None,
    approval: Approval | None = None,
) -> FunctionTool: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    effect: Effect | None = None,
    approval: Approval | None = None,
) -> Callable[[Callable[..., Any]], FunctionTool]: ...
def tool(
    function: Any = None,
    *,
    name: str | None = None,
    description: str | None = None,
    effect: Effect | None = None,
    approval: Approval | None = None,
) -> Any:
    """A function as a tool. Without the function, this is a decorator.

    The name is the function's, with `-` for `_`, and the description is its docstring. A tool counts as a
    write unless `effect` is "read". With `approval`, which is True or a function of the arguments, a run
    stops before the call is made. Raises TypeError for what cannot be a tool.
    """
    if effect not in (None, "read", "write"):
        raise ValueError(f'A tool\'s effect is "read" or "write", not {effect!r}.')
    if approval is not None:
        checked_approval(approval)
    if function is None:
        return functools.partial(tool, name=name, description=description, effect=effect, approval=approval)
    if isinstance(function, functools.partial) and isinstance(function.func, FunctionTool):
        inner = function.func
        function = inner._calling(functools.partial(inner.function, *function.args, **function.keywords))
    if is_foreign_tool(function):
        function = _of_framework(function)
    if isinstance(function, FunctionTool):
        given = {"name": name, "description": description, "effect": effect, "approval": approval}
        changes = {key: value for key, value in given.items() if value is not None}
        return function._replace(**changes)
    parameters = parameters_of(function)
    if description is None:
        description = parameters.doc
    return FunctionTool(
        function, name or _own_name(function), description, effect or "write", parameters, approval or False
    )


def _of_framework(foreign: Any) -> FunctionTool:
    from .foreign_tools import adapted

    # The call is made anew each time: kept here, it would keep the object alive.
    described = adapted(foreign)
    parameters = _foreign_parameters.get(id(foreign))
    if parameters is None:
        parameters = Parameters(described.call, described.schema)
        parameters.result = result_annotation(described.definition) if described.definition else Any
        _foreign_parameters[id(foreign)] = parameters
        weakref.finalize(foreign, _foreign_parameters.pop, id(foreign), None)
    effect = "read" if described.only_reads else "write"
    name = _own_name(foreign)
    return FunctionTool(described.call, name, described.description, effect, parameters, described.approval)


def checked_approval(approval: Approval) -> Approval:
    if type(approval) is bool:
        return approval
    from inspect import iscoroutinefunction

    if not callable(approval) or iscoroutinefunction(approval):
        raise TypeError(f"approval is True, False or a plain function of the arguments, not {approval!r}.")
    return approval


def named(tools: Tools | None) -> Mapping[str, ToolLike]:
    """The tools by name. Those in a list are named after themselves."""
    if tools is None or type(tools) is dict or isinstance(tools, Mapping):
        return tools or {}  # type: ignore[return-value]
    if callable(tools) or is_foreign_tool(tools):
        raise TypeError("The tools are a list or a dict, so write [function] for just one.")
    functions = list(tools)
    if len(functions) > _FEW_TOOLS:
        return _NamedList(functions)
    return dict(zip(_positions(functions), functions))


def _positions(functions: list[ToolLike]) -> dict[str, int]:
    positions = {}
    for position, function in enumerate(functions):
        name = name_of(function)
        if name in positions:
            raise TypeError(f"Two tools are named {name}. Rename one, with ptclisp.tool(function, name=...).")
        positions[name] = position
    return positions


class _NamedList(Mapping[str, ToolLike]):
    """A long list, which a host mostly gives again and again, and which is then named only once.

    The last list is known by the addresses of its functions, so as to keep none of them alive. Others may
    have taken those addresses, so each answer is checked against the function's own name.
    """

    _last: tuple[list[int], dict[str, int]] = [], {}

    def __init__(self, functions: list[ToolLike]) -> None:
        self._functions = functions
        self._addresses = list(map(id, functions))
        addresses, self._positions = _NamedList._last
        self._is_checked = False
        if addresses != self._addresses:
            self._check()

    def _check(self) -> dict[str, int]:
        if not self._is_checked:
            self._positions = _positions(self._functions)
            self._is_checked = True
            _NamedList._last = self._addresses, self._positions
        return self._positions

    def __getitem__(self, name: str) -> ToolLike:
        position = self._positions.get(name)
        if position is None or name_of(self._functions[position]) != name:
            position = self._check()[name]
        return self._functions[position]

    def __iter__(self) -> Iterator[str]:
        return iter(self._check())

    def __len__(self) -> int:
        return len(self._functions)


def name_of(function: ToolLike) -> str:
    if name := _own_name(function):
        return name
    raise TypeError(f"{function!r} has no name of its own. Give the tools as a dict of names.")


def _own_name(function: Any) -> str:
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    if isinstance(function, FunctionTool):
        return function.name
    name = getattr(function, "name" if is_foreign_tool(function) else "__name__", "")
    return "" if name == "<lambda>" else name.replace("_", "-")
