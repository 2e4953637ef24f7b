"""Finding functions"""

from typing import Any

from ..errors import wrong
from ..runtime.budgets import Runtime
from ..values.types import Symbol, Value, keyword
from .classes import all_members, java_documentation
from .declare import BUILTINS, SPECIAL_FORMS, builtin


def _reference(value: Value) -> str:
    if type(value) is not str and type(value) is not Symbol:
        raise wrong("a name", value)
    return str(value)[:1000]


def _exports(rt: Runtime) -> dict[str, Any]:
    rt.charge(100)
    return rt.bundle.exports if rt.bundle else {}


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
    """The namespaces that have exports, or the exports of one.
    (dir nowhere) ; => []
    """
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
    searched |= {f"tool/{name}": f"tool/{name} {tool.doc}" for name, tool in rt.tools.items()}
    return sorted(name for name, words in searched.items() if text and text in words.lower())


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
