"""Opening an installed server: start it, learn its tools, and grant those that were selected."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from time import monotonic
from typing import TYPE_CHECKING, Any

from ptclisp.codec import encode
from ptclisp.hints import one_of

from ...capability import CapabilityError
from ...errors import KernelError
from ...recording.vocabulary import DIGEST
from .. import Installation, Provider, ProviderFactory, Request, Selection, require_extra

if TYPE_CHECKING:
    from mcp.types import Tool

    from .connection import Connection
    from .exchange import Unanswered
    from .tools import McpTool

_CODES = {
    "timeout": "provider_acquisition_timeout",
    "refused": "provider_endpoint_connection_refused",
    "unresolved": "provider_endpoint_name_unresolved",
    "tls": "provider_endpoint_tls_failed",
    "version": "provider_protocol_version_unsupported",
    "malformed": "provider_protocol_error",
    "too_large": "provider_protocol_error",
}
# A reply may hold its result twice, escaped. Past this, the transport stops reading.
_WIRE_FACTOR, _WIRE_FLOOR = 8, 8_000_000


class McpSource(ProviderFactory):
    """Each method imports what it needs, so that a project with no MCP server pays for none of it."""

    def settings_schema(self) -> dict[str, Any]:
        from .settings import SCHEMA

        return SCHEMA

    def credential_names(self, settings: Mapping[str, Any]) -> Sequence[str]:
        transport = settings["transport"]
        uses = [*transport.get("env", {}).values(), *transport.get("auth", ())]
        return [use["binding"] for use in uses if "binding" in use]

    def check_installation(self, installation: Installation) -> None:
        from .settings import check_settings

        check_settings(installation.settings)

    def check(self, installation: Installation, selection: Selection) -> Mapping[str, Any]:
        from .settings import CONFIG, effective_config

        self.require_shapes(installation, selection, CONFIG)
        self.check_installation(installation)
        return effective_config(installation.settings, selection)

    def preflight(self, installation: Installation, selection: Selection) -> None:
        require_extra("mcp", "mcp")
        if installation.settings["transport"]["type"] == "stdio":
            from .process import locate

            locate(installation, selection.name)

    @contextmanager
    def open(self, request: Request) -> Iterator[Provider]:
        from .exchange import Unanswered
        from .process import ServerProcess

        alias, transport = request.selection.name, request.installation.settings["transport"]
        closing = request.limits["provider_cleanup_timeout_ms"] / 2000  # half each for client and process
        max_bytes = max(_WIRE_FLOOR, _WIRE_FACTOR * request.selection.config["max_result_bytes"])
        with ExitStack() as cleanup:
            process = None
            if transport["type"] == "stdio":  # first, so that it starts up while the SDK is imported
                process = ServerProcess(request.installation, alias, request.credentials)
                cleanup.callback(process.stop, closing)
            from .connection import Connection
            from .http import HttpTransport
            from .stdio import StdioTransport

            if process:
                link = StdioTransport(process, max_bytes)
            else:
                link = HttpTransport(transport, request.credentials, max_bytes)
            connection = Connection(link, process, request.redact, transport.get("protocol", "auto"))
            cleanup.callback(connection.close, closing)
            try:
                connection.wait_until_open(_seconds(request, transport.get("start_timeout_ms")))
                provider = _provide(connection, request)
            except Unanswered as failure:
                connection.close(closing)
                stderr = process.take_stderr(request.redact)[0] if process else ""
                starting = process is not None and connection.protocol is None
                raise _refusal(request, failure, stderr, starting) from None
            yield provider


def _seconds(request: Request, milliseconds: int | None = None) -> float:
    """Each step of opening has the whole of `timeout_ms`, unless it has a time of its own."""
    allowed = (milliseconds or request.selection.config["timeout_ms"]) / 1000
    return max(0, min(allowed, request.deadline - monotonic()))


def _provide(connection: "Connection", request: Request) -> Provider:
    from .tools import McpTool

    settings, alias = request.installation.settings, request.selection.name
    catalog = _catalog(connection, request)

    def tool(upstream: str) -> McpTool:
        if upstream not in catalog:
            message = (
                f"The MCP server of {alias} has no tool {upstream}.{one_of(upstream, catalog, 'Its tools')}"
            )
            raise KernelError("provider_acquisition", "provider_tool_missing", message)
        try:
            return McpTool(catalog[upstream], connection, request)
        except ValueError:
            raise _broken(
                alias, f"gives {upstream} a schema that is not self-contained JSON Schema"
            ) from None

    upstreams = {mapping["as"]: upstream for upstream, mapping in settings["tools"].items()}
    tools = [tool(upstreams[name]) for name in request.selection.config["allow"]]
    identity = {
        "protocol": f"mcp-{connection.protocol}",
        "transport": settings["transport"]["type"],
        "server_info_hash": _hash(connection.server_info),
        "tools": [_identity(each) for each in tools],
    }
    if snapshot := settings.get("snapshot_identity"):
        identity["content_snapshot_hash"] = _content_hash(connection, request, tool(snapshot["tool"]))
    return Provider(tools, identity)


def _catalog(connection: "Connection", request: Request) -> dict[str, "Tool"]:
    from .settings import ceilings

    alias, limit = request.selection.name, ceilings(request.installation.settings)["max_catalog_tools"]
    catalog: dict[str, Tool] = {}
    cursor, seen = None, set()
    while True:
        page = connection.list_tools(cursor, _seconds(request))
        for tool in page.tools:
            if catalog.setdefault(tool.name, tool) is not tool:
                raise _broken(alias, "lists one tool name twice")
        if max(len(catalog), len(seen)) > limit:
            raise _broken(alias, f"lists more than {limit} tools. Raise ceilings.max_catalog_tools")
        if not (cursor := page.next_cursor):
            return catalog
        if cursor in seen:
            raise _broken(alias, "pages its tools in a circle")
        seen.add(cursor)


def _content_hash(connection: "Connection", request: Request, tool: "McpTool") -> str:
    from .tools import read_result

    field = request.installation.settings["snapshot_identity"]["field"]
    exchange = connection.call_tool(tool.upstream, {}, _seconds(request), request.deadline)
    if exchange.failure:
        raise exchange.failure
    result = (exchange.response or {}).get("result", {})
    try:
        found = None if result.get("isError") else read_result(result, structured=True)[field]
    except (CapabilityError, LookupError, TypeError):
        found = None
    if type(found) is not str or not re.fullmatch(DIGEST, found):
        problem = f"gave no sha256: digest in the field {field} of {tool.upstream}, for snapshot_identity"
        raise _broken(request.selection.name, problem)
    return found


def _identity(tool: "McpTool") -> dict[str, Any]:
    return {
        "name": tool.name,
        "effect": tool.effect,
        "error_feedback": tool.feedback,
        "model_visible": tool.model_visible,
        "upstream_name_hash": sha256(tool.upstream.encode()).hexdigest(),
        "description_hash": sha256(tool.description.encode()).hexdigest() if tool.description else None,
        "input_schema_hash": _hash(tool.input_schema and tool.input_schema.document),
        "output_schema_hash": _hash(tool.output_schema and tool.output_schema.document),
    }


def _hash(value: Any) -> str | None:
    return None if value is None else sha256(encode(value)).hexdigest()


def _refusal(request: Request, failure: "Unanswered", stderr: str, starting: bool) -> KernelError:
    from .tools import explain

    setting = "transport.start_timeout_ms" if starting else "ceilings.timeout_ms"
    message = explain(request.selection.name, failure, stderr, request.deadline, setting)
    if failure.cause in ("unauthenticated", "denied"):
        message += ' Check the credential that its transport binds under "auth".'
        return KernelError("active_preflight", "authentication_rejected", message)
    return KernelError("provider_acquisition", _CODES.get(failure.cause, "provider_unavailable"), message)


def _broken(alias: str, problem: str) -> KernelError:
    return KernelError(
        "provider_acquisition", "provider_protocol_error", f"The MCP server of {alias} {problem}."
    )
