"""Which of a server's tools are granted, under what names, and with what effects."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from ptclisp.hints import one_of

from ...errors import KernelError
from .entries import lisp_name
from .tools import McpTool, Offer

if TYPE_CHECKING:
    from .link import Link


def granted_tools(link: "Link", prefix: str | None) -> list[McpTool]:
    """The tools of an open link. `prefix` starts the name of each that the host did not name itself."""
    settings = link.installation.settings
    if type(approval := settings.get("server", {}).get("approval")) is list:
        _require(link, approval, link.catalog)
    if "tools" in settings:
        offers = {tool["as"]: mapped_offer(link, upstream) for upstream, tool in settings["tools"].items()}
        return [make_tool(link, offers[name]) for name in link.config["allow"]]
    entry = settings["server"]
    offers = _unmapped_offers(link, entry, prefix)
    for key in ("allow", "model_visible"):
        _require(link, link.config.get(key, ()), offers)
    each_is_wanted = "allow" in link.config or _chosen(entry) is not None
    tools = []
    for name in link.config.get("allow", sorted(offers)):
        try:
            tools.append(make_tool(link, offers[name]))
        except KernelError as error:
            if each_is_wanted:
                raise
            warnings.warn(f"{error.message} That tool is left out.", stacklevel=2)
    return tools


def mapped_offer(link: "Link", upstream: str) -> Offer:
    mapping = link.installation.settings["tools"][upstream]
    return Offer(
        upstream,
        mapping["as"],
        mapping["effect"],
        model_visible=mapping["as"] in link.config["model_visible"],
        feedback=mapping.get("error_feedback", "closed"),
        description=mapping.get("description"),
        digest_results=mapping.get("inspection_capture") == "digest_results",
        approval=mapping.get("approval", False) or _needs_approval(link, upstream, mapping["effect"]),
    )


def make_tool(link: "Link", offer: Offer) -> McpTool:
    _require(link, [offer.upstream], link.catalog)
    try:
        return McpTool(link.catalog[offer.upstream], offer, link)
    except ValueError as error:
        message = link.secrets(f"The MCP server of {link.alias} {error}.")
        raise KernelError("provider_protocol_error", message) from None


def _unmapped_offers(link: "Link", entry: Mapping[str, Any], prefix: str | None) -> dict[str, Offer]:
    chosen = _chosen(entry)
    reads = entry.get("read_tools", ())
    _require(link, [*(chosen or ()), *reads], link.catalog)
    excluded = {*entry.get("excludeTools", ()), *entry.get("disabledTools", ())}
    spellings = Counter(map(lisp_name, link.catalog))
    offers = {}
    for upstream in link.catalog if chosen is None else chosen:
        if upstream in excluded:
            continue
        name = lisp_name(upstream)
        if spellings[name] > 1:
            name += "-" + sha256(upstream.encode()).hexdigest()[:6]
        if prefix:
            name = f"{prefix[:60]}.{name}"
        visible = "model_visible" not in link.config or name in link.config["model_visible"]
        effect = "read" if upstream in reads else "write"
        approval = _needs_approval(link, upstream, effect)
        offers[name] = Offer(upstream, name, effect, visible, feedback="bounded", approval=approval)
    return offers


def _needs_approval(link: "Link", upstream: str, effect: str) -> bool:
    """As the server's entry says."""
    approval = link.installation.settings.get("server", {}).get("approval", False)
    if type(approval) is list:
        return upstream in approval
    return effect == "write" if approval == "writes" else approval


def _chosen(entry: Mapping[str, Any]) -> list[str] | None:
    """None stands for all of the server's tools."""
    names = entry.get("tools", entry.get("includeTools"))
    return None if names is None or "*" in names else names


def _require(link: "Link", names: Iterable[str], known: Mapping[str, Any]) -> None:
    for name in names:
        if name not in known:
            message = f"The MCP server of {link.alias} has no tool {name}.{one_of(name, known, 'Its tools')}"
            raise KernelError("provider_tool_missing", link.secrets(message))
