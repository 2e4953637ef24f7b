"""Opening an installed server: start it, learn its tools, and grant those that were selected."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from ptclisp.codec import encode
from ptclisp.hints import one_of

from ...capability import CapabilityError
from ...errors import KernelError
from ...recording.vocabulary import DIGEST
from .. import Installation, Provider, ProviderFactory, Request, Selection, require_extra

if TYPE_CHECKING:
    from ..acquisition import Declared
    from .link import Link
    from .tools import McpTool


class McpSource(ProviderFactory):
    """Each method imports what it needs, so that a project with no MCP server pays for none of it."""

    def settings_schema(self) -> dict[str, Any]:
        from .settings import SCHEMA

        return SCHEMA

    def credential_names(self, settings: Mapping[str, Any]) -> Sequence[str]:
        transport = settings.get("transport", {})
        uses = [*transport.get("env", {}).values(), *transport.get("auth", ())]
        names = [use["binding"] for use in uses if "binding" in use]
        client = transport.get("oauth", {}).get("client", {})
        if "client_secret_binding" in client:
            names.append(client["client_secret_binding"])
        return names

    def authorization_mode(self, settings: Mapping[str, Any]) -> str:
        return "oauth" if "oauth" in settings.get("transport", settings.get("server", {})) else "none"

    def asks_approval(self, settings: Mapping[str, Any]) -> bool:
        holders = [settings.get("server", {}), *settings.get("tools", {}).values()]
        return any(holder.get("approval") for holder in holders)

    def check_installation(self, installation: Installation) -> None:
        from .settings import check_settings

        check_settings(installation.settings)

    def check(self, installation: Installation, selection: Selection) -> Mapping[str, Any]:
        from .settings import CONFIG, effective_config

        self.require_shapes(installation, selection, CONFIG)
        try:
            self.check_installation(installation)
        except KernelError as error:
            message = f"provider {selection.name}: {error.message}"
            raise KernelError(error.code, message, error.pointer) from None
        return effective_config(installation.settings, selection)

    def preflight(self, installation: Installation, selection: Selection) -> None:
        require_extra("mcp", "mcp")
        way = installation.settings.get("transport") or installation.settings["server"]
        # Variables are read with the credentials, so a command that holds one is looked for at its start.
        if "command" in way and "${" not in way["command"] + way.get("cwd", ""):
            from .process import locate

            locate(way, installation.directory, selection.name)

    @contextmanager
    def open(self, request: Request) -> Iterator[Provider]:
        from .link import Link
        from .offers import granted_tools

        with closing(Link(request)) as link:
            connection = link.open(request.deadline)
            tools = granted_tools(link, link.alias)
            identity = {
                "protocol": f"mcp-{connection.protocol}",
                "transport": link.kind,
                "server_info_hash": _hash(connection.server_info),
                "tools": [_identity(each) for each in tools],
            }
            if "snapshot_identity" in request.installation.settings:
                identity["content_snapshot_hash"] = _content_hash(link, request.deadline)
            yield Provider(tools, identity)


def authorize(declared: Sequence["Declared"], alias: str, limits: Mapping[str, int]) -> None:
    """Sign in to one of a Kernel's providers with OAuth, through the browser. Raises KernelError."""
    from .link import Link

    selected = {item.selection.name: item for item in declared}
    if alias not in selected:
        message = f"The application selects no provider {alias}.{one_of(alias, selected, 'It selects')}"
        raise KernelError("authorization_target_unknown", message)
    item = selected[alias]
    if not isinstance(item.factory, McpSource):
        message = f"{alias} is not an MCP server, so there is nothing to sign in to."
        raise KernelError("authorization_not_applicable", message)
    require_extra("mcp", "mcp")
    request = Request(item.installation, item.selection, limits, math.inf, {}, item.read_credentials())
    Link(request).oauth().authorize(alias)


def _content_hash(link: "Link", deadline: float) -> str:
    from .offers import make_tool, mapped_offer
    from .tools import read_result

    snapshot = link.installation.settings["snapshot_identity"]
    field = snapshot["field"]
    tool = make_tool(link, mapped_offer(link, snapshot["tool"]))
    exchange = link.call(tool.upstream, {}, "read", deadline)
    if exchange.failure:
        exchange.failure.stderr = exchange.stderr
        raise link.refusal(exchange.failure, deadline)
    result = (exchange.response or {}).get("result", {})
    try:
        found = None if result.get("isError") else read_result(result, structured=True)[field]
    except (CapabilityError, LookupError, TypeError):
        found = None
    if type(found) is not str or not re.fullmatch(DIGEST, found):
        problem = f"gave no sha256: digest in the field {field} of {tool.upstream}, for snapshot_identity"
        message = f"The MCP server of {link.alias} {problem}."
        raise KernelError("provider_protocol_error", message)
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
