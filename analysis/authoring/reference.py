"""A prelude's reference page, in Markdown, from its own docstrings."""

from itertools import groupby
from textwrap import dedent

from ptclisp.engine import Bundle, Export

from .examples import example_lines


def reference(bundle: Bundle, namespace: str) -> str:
    exports = [export for export in bundle.exports.values() if export.namespace == namespace]
    own = {export.component_id for export in exports}
    needs = sorted(name for item in bundle.components if item.id in own for name in item.dependencies)
    parts = [f"# {namespace}", _text(bundle.namespaces[namespace])]
    parts += [f"Depends on {', '.join(f'`{name}`' for name in needs)}."] * bool(needs)
    return (
        "\n\n".join(filter(None, [*parts, *(part for export in exports for part in _entry(export))])) + "\n"
    )


def _entry(export: Export) -> list[str]:
    facts = [f"{'Signature' if export.kind == 'function' else 'Type'} `{export.signature}`."] * bool(
        export.signature
    )
    facts += [f"Effect: {export.effect}."] * (export.effect != "unknown")
    facts += [f"Needs {', '.join(f'`tool/{name}`' for name in sorted(export.tools))}."] * bool(export.tools)
    return [f"## {export.ref}", _code("\n".join(export.usage)), _text(export.doc), " ".join(facts)]


def _text(docstring: str) -> str:
    """Examples become code, which Markdown does not fold into the prose."""
    lines = docstring.split("\n")
    runs = groupby(zip(lines, example_lines(lines)), key=lambda pair: bool(pair[1]))
    texts = [(is_code, "\n".join(line for line, _ in run).strip("\n")) for is_code, run in runs]
    return "\n\n".join(_code(dedent(text)) if is_code else text for is_code, text in texts if text)


def _code(text: str) -> str:
    return f"```clojure\n{text}\n```"
