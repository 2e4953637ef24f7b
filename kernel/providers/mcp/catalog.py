"""A server's list of tools. Each is judged alone, so that a malformed one harms no other."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .exchange import Unanswered


class Listed(NamedTuple):
    """A tool as the server describes it. `flaw`, if it has one, finishes a sentence about the server."""

    name: str
    description: str
    input_schema: Any
    output_schema: Any
    flaw: str | None = None
    says_it_reads: bool = False


class Page(NamedTuple):
    tools: list[Listed]
    cursor: str | None


def read_catalog(list_tools: Callable[[str | None], Page | None], limit: int) -> dict[str, Listed]:
    """`list_tools` gives None where the server refuses. Raises Unanswered."""
    catalog: dict[str, Listed] = {}
    cursor = None
    followed = set()
    while True:
        page = list_tools(cursor)
        # An empty cursor is a cursor. But some servers mean "no more" by it, and then refuse or start again.
        if cursor == "" and (page is None or _repeats(page, catalog)):
            return catalog
        if page is None:
            raise Unanswered("malformed", "did not answer tools/list with a list of tools")
        for tool in page.tools:
            if catalog.setdefault(tool.name, tool) != tool:
                catalog[tool.name] = tool._replace(flaw=f"lists {tool.name} twice, in different ways")
        if max(len(catalog), len(followed)) > limit:
            raise Unanswered("malformed", f"lists more than {limit} tools. Raise ceilings.max_catalog_tools")
        cursor = page.cursor
        if cursor is None or (cursor == "" and cursor in followed):
            return catalog
        if cursor in followed:
            raise Unanswered("malformed", "pages its tools in a circle")
        followed.add(cursor)


def read_page(result: Mapping[str, Any], accepted: set[str]) -> Page:
    """`accepted` names the tools that the SDK kept of those in `outline`."""
    tools = []
    for tool in _named_tools(result):
        name = tool["name"]
        description = tool.get("description")
        hints = tool.get("annotations")
        listed = Listed(
            name,
            description if type(description) is str else "",
            tool.get("inputSchema") or {},
            tool.get("outputSchema"),
            None if name in accepted else f"gives {name} an x-mcp-header that is not valid",
            says_it_reads=type(hints) is dict and hints.get("readOnlyHint") is True,
        )
        tools.append(listed)
    cursor = result.get("nextCursor")
    return Page(tools, cursor if type(cursor) is str else None)


def outline(result: dict[str, Any]) -> dict[str, Any]:
    """The page for the SDK, which refuses all of it for one flaw. It needs only the `x-mcp-header` marks."""
    if type(result.get("tools")) is not list:
        return result
    tools = []
    for tool in _named_tools(result):
        schema = tool.get("inputSchema")
        properties = schema.get("properties") if type(schema) is dict else None
        rules = properties.items() if type(properties) is dict else ()
        sound = {name: rule for name, rule in rules if type(rule) is dict}
        tools.append({"name": tool["name"], "inputSchema": {"type": "object", "properties": sound}})
    return {**result, "tools": tools}


def _named_tools(result: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [tool for tool in result["tools"] if type(tool) is dict and type(tool.get("name")) is str]


def _repeats(page: Page, catalog: Mapping[str, Listed]) -> bool:
    return bool(page.tools) and all(tool.name in catalog for tool in page.tools)
