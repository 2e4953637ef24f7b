"""A prelude's reference page, in Markdown, from its own docstrings."""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from textwrap import dedent

from ptclisp.engine import Bundle, Export

from .examples import example_lines


def reference(bundle: Bundle, namespace: str) -> str:
    exports = [export for export in bundle.exports.values() if export.namespace == namespace]
    own = {export.component_id for export in exports}
    needs = sorted(name for item in bundle.components if item.id in own for name in item.dependencies)
    parts = [f"# {namespace}", _text(bundle.namespaces[namespace])]
    if needs:
        parts.append(f"Depends on {_listed(needs)}.")
    for export in exports:
        parts += _entry(export)
    return "\n\n".join(filter(None, parts)) + "\n"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _entry(export: Export) -> list[str]:
    facts = []
    if export.signature:
        label = "Signature" if export.kind == "function" else "Type"
        facts.append(f"{label} `{export.signature}`.")
    if export.effect != "unknown":
        facts.append(f"Effect: {export.effect}.")
    if export.tools:
        facts.append(f"Needs {_listed(f'tool/{name}' for name in sorted(export.tools))}.")
    return [f"## {export.ref}", _code("\n".join(export.usage)), _text(export.doc), " ".join(facts)]


def _text(docstring: str) -> str:
    """Examples become code, which Markdown does not fold into the prose."""
    lines = docstring.split("\n")
    marked = zip(map(bool, example_lines(lines)), lines)
    parts = []
    for is_code, run in groupby(marked, key=itemgetter(0)):
        if text := "\n".join(line for _, line in run).strip("\n"):
            parts.append(_code(dedent(text)) if is_code else text)
    return "\n\n".join(parts)


def _code(text: str) -> str:
    return f"```clojure\n{text}\n```"
