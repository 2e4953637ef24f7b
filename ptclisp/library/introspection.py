"""Finding functions"""

from collections.abc import Mapping
from typing import Any

from ..errors import wrong
from ..runtime.budgets import Runtime
from ..values.types import Symbol, Value, keyword
from .classes import all_members, java_documentation
from .declare import BUILTINS, SPECIAL_FORMS, Count, builtin

# Eight of these fit in what an agent is shown of one result.
_LINE_CHARACTERS = 230
_SUMMARY_CHARACTERS = 90
_MOST_FOUND = 100


def _reference(value: Value) -> str:
    if type(value) is not str and type(value) is not Symbol:
        raise wrong("a name", value)
    return str(value)[:1000]


def _exports(rt: Runtime) -> dict[str, Any]:
    rt.charge(100)
    return rt.bundle.exports if rt.bundle else {}


def _tool_descriptions(rt: Runtime, with_hidden: bool = False) -> Mapping[str, str]:
    """A table of many tools can give these without making each tool."""
    tools: Any = rt.tools
    rt.charge(10 * len(tools))
    if hasattr(tools, "descriptions"):
        return tools.descriptions(with_hidden)
    return {name: tool.doc for name, tool in tools.items()}


def documentation(rt: Any, name: str) -> str | None:
    """The text that `doc` prints. `rt` needs only `bundle`, `tools` and `definitions`."""
    if templates := getattr(rt.definitions.get(name), "templates", None):
        lines = [*(template.usage for template in templates), templates[0].doc]
    elif rt.bundle and (export := rt.bundle.exports.get(name)):
        effect = "" if export.effect == "unknown" else f"Effect: {export.effect}"
        lines = [*export.usage, export.signature, effect, export.doc]
    elif name.startswith("tool/") and (tool := rt.tools.get(name[5:])):
        lines = [tool.usage, tool.doc]
    elif rt.bundle and name in rt.bundle.namespaces:
        lines = [rt.bundle.namespaces[name]]
    else:
        short = name.replace("clojure.string/", "str/").removeprefix("clojure.").removeprefix("core/")
        entry = SPECIAL_FORMS.get(short) or BUILTINS.get(short)
        lines = [*entry.usage, entry.doc, *entry.examples] if entry else java_documentation(name)
        if not lines:
            return None
    return "\n".join([name, *("  " + line for text in lines if text for line in text.splitlines())])


@builtin("doc", quotes=True)
def doc(rt: Runtime, name: Value) -> None:
    """Print the documentation of a builtin, an export, a tool or one of your own functions.
    (doc map) ; => nil
    """
    rt.charge(100)
    text = _reference(name)
    rt.print(documentation(rt, text) or f'No documentation found for "{text}".')


@builtin("source", quotes=True)
def source(rt: Runtime, name: Value) -> None:
    """Print the definition of a component's export, or of a private helper that an export uses.
    (source cap/unwrap!) ; => nil
    """
    text = _reference(name)
    found = rt.bundle.definitions.get(text) if _exports(rt) else None
    rt.print(found.source if found and found.reachable else f'No source available for "{text}".')


@builtin("dir", quotes=True)
def dir_(rt: Runtime, namespace: Value = None) -> Value:
    """The namespaces that have exports, or the exports of one. `(dir tool)` gives the tools, and
    `(dir "tool/crm.")` those whose names start so.
    (dir nowhere) ; => []
    """
    space, _, start = ("" if namespace is None else _reference(namespace)).partition("/")
    if space == "tool":
        start = start.removesuffix("*").replace("_", "-")
        names = [name for name in _tool_descriptions(rt) if name.replace("_", "-").startswith(start)]
        return sorted(f"tool/{name}" for name in names)
    exports = _exports(rt).values()
    if namespace is None:
        return sorted({export.namespace for export in exports})
    return sorted(export.ref for export in exports if export.namespace == _reference(namespace))


@builtin("apropos")
def apropos(rt: Runtime, query: Value) -> Value:
    """The builtins, exports and tools whose names or documentation hold this text.
    (apropos "halved") ; => ["bit-shift-right"]
    """
    rt.charge(20_000)
    text = _reference(query).strip().lower()
    searched = {
        entry.name: " ".join([*entry.names, entry.doc]) for entry in (BUILTINS | SPECIAL_FORMS).values()
    }
    searched |= {member: member for member in all_members()}
    searched |= {ref: f"{ref} {export.doc}" for ref, export in _exports(rt).items()}
    tools = _tool_descriptions(rt, with_hidden=True)
    searched |= {f"tool/{name}": f"tool/{name} {about}" for name, about in tools.items()}
    return sorted(name for name, words in searched.items() if text and text in words.lower())


@builtin("find-tools")
def find_tools(rt: Runtime, query: Value, n: Count = 8) -> Value:
    """The n tools, or eight, whose names and descriptions best fit these words. Each is a line with its
    signature, which `doc` gives whole.
    (find-tools "refund an order") ; => []
    """
    from ..interop.tool_search import index_of, summary_of

    words = _reference(query)
    descriptions = _tool_descriptions(rt)
    lines = []
    for name in index_of(tuple(descriptions.items())).best(words, max(0, min(n, _MOST_FOUND))):
        rt.charge(100)
        summary = _cut(summary_of(descriptions[name]), _SUMMARY_CHARACTERS)
        call, _, _ = rt.tools[name].usage.partition("\n")
        call = _cut(call, max(_LINE_CHARACTERS - len(summary), len(name) + 10))
        lines.append(f"{call} ; {summary}" if summary else call)
    return lines


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


@builtin("export-meta", quotes=True)
def export_meta(rt: Runtime, name: Value) -> Value:
    """An export's calling contract as a map, or nil.
    (export-meta nowhere/thing) ; => nil
    """
    if (export := _exports(rt).get(_reference(name))) is None:
        return None
    is_function = export.kind == "function"
    # What a tool does is the host's to say, so an export that reaches one is never reported as a read.
    effect = "unknown" if export.tools and export.effect == "read" else export.effect
    fields = {
        "ref": export.ref,
        "namespace": export.namespace,
        "symbol": export.name,
        "kind": keyword(export.kind),
        "call": export.usage[0],
        "doc": export.doc or None,
        "visibility": keyword(export.visibility),
        "effect": keyword(effect),
    }
    if export.arities:
        count, variadic = export.arities[0]
        fields |= {"arity": keyword("variadic") if variadic else count, "params": export.params}
    if export.signature:
        fields["signature" if is_function else "type"] = export.signature
    return {keyword(key): value for key, value in fields.items()}
