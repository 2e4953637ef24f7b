"""One of a server's tools as a capability: its call, its private records, and its reply as a value."""

from collections.abc import Mapping
from time import monotonic
from typing import TYPE_CHECKING, Any

from ptclisp.codec import JsonError, encode

from ...capability import Capability, CapabilityError
from ...crossing import MAX_DEPTH, clip, is_too_deep
from ...recording.inspection import value_identity
from ...schemas import Schema
from .. import Request
from .exchange import Exchange, Unanswered

if TYPE_CHECKING:
    from mcp.types import Tool

    from ...execution.dispatch import Call
    from .connection import Connection

_FEEDBACK_BYTES, _SHOWN_CHARACTERS = 1_024, 2_000
_MAX_STDERR_BYTES = 1_048_576  # what an `mcp-stderr` record may hold
# The envelope's reason for each cause, and whether another try could do better.
_UNANSWERED = {
    "unauthenticated": ("authentication_failed", False),
    "denied": ("denied", False),
    "rate_limited": ("rate_limited", True),
    "unavailable": ("unavailable", True),
    "http": ("transport_error", False),
    "malformed": ("invalid_result", False),
    "too_large": ("invalid_result", False),
}


class McpTool(Capability):
    """Raises ValueError if the server's schemas are not JSON Schema."""

    def __init__(self, listed: "Tool", connection: "Connection", request: Request) -> None:
        settings, config = request.installation.settings, request.selection.config
        mapping = settings["tools"][listed.name]
        super().__init__(
            mapping["as"],
            lambda arguments: None,  # `invoke` needs the whole call
            description=mapping.get("description") or request.redact.result(listed.description or ""),
            effect=mapping["effect"],
            model_visible=mapping["as"] in config["model_visible"],
            digest_results=mapping.get("inspection_capture") == "digest_results",
        )
        self.input_schema = Schema(request.redact.result(listed.input_schema), formats=False)
        if listed.output_schema is not None:
            self.output_schema = Schema(request.redact.result(listed.output_schema), formats=False)
        self.upstream, self.feedback = listed.name, mapping.get("error_feedback", "closed")
        self._connection, self._alias, self._config = connection, request.selection.name, config
        self._transport = settings["transport"]["type"]

    def admit(self, call: "Call") -> None:
        if is_too_deep(call.arguments, MAX_DEPTH - 1):  # its request, two levels deeper, must fit a record
            message = f"The arguments of {self.name} may be at most {MAX_DEPTH - 1} deep."
            raise CapabilityError("invalid_arguments", kind="protocol_error", message=message)

    def invoke(self, call: "Call") -> Any:
        capture, seconds = call.run.inspection is not None, self._config["timeout_ms"] / 1000
        exchange = self._connection.call_tool(self.upstream, call.arguments, seconds, call.deadline, capture)
        body = exchange.response
        if body is None:
            raise self._unanswered(call, exchange)
        try:
            encoded = encode(body)
        except JsonError:
            raise _invalid("mcp_invalid_result") from None
        if is_too_deep(body, MAX_DEPTH + 1):
            raise _invalid("mcp_invalid_result")
        failed = "error" in body or body["result"].get("isError") is True
        # Only what the server said is searched, so that no secret's spelling can break the frame around it.
        part = "error" if "error" in body else "result"
        said = call.run.redact(body[part]) if failed else call.run.redact.result(body[part], encoded)
        if said is not body[part]:  # a mark can be longer than the secret that it replaced
            encoded = encode(body := {**body, part: said})
        if capture:
            digested = self.digest_results and not failed
            self._record(call, exchange, body, digested)
        if failed:
            call.answered = True
            raise self._refusal(said, part)
        value = read_result(said, structured=self.output_schema is not None)
        limit = self._config["max_result_bytes"]
        if len(encoded) > limit and len(encode(value)) > limit:
            message = f"The result of {self.name} is above max_result_bytes ({limit}). Ask for less."
            raise CapabilityError("provider_result_limit", message, kind="result_exceeded")
        return value

    def _record(self, call: "Call", exchange: Exchange, body: dict[str, Any], digested: bool) -> None:
        link = {"request_id": body["id"]}
        common = {"transport": self._transport, "mission_name": call.environment.mission}
        kept = {"body_identity": value_identity(body)} if digested else {"body": body}
        records = [("mcp-request", link, {**common, "body": exchange.request})]
        records.append(("mcp-response", link, {**common, **kept}))
        if exchange.stderr or exchange.stderr_truncated:
            text, cut = clip(exchange.stderr, _MAX_STDERR_BYTES)
            stderr = {"text": text, "truncated": cut or exchange.stderr_truncated}
            records.append(("mcp-stderr", link, {**common, **stderr}))
        call.record(*records)

    def _refusal(self, said: dict[str, Any], part: str) -> CapabilityError:
        word, text = "mcp_remote_error", said.get("message", "")
        if part == "result":
            word, text = "mcp_domain_error", "\n".join(filter(None, map(_text, _blocks(said))))
        if self.feedback == "bounded" and text:
            word = clip(text, _FEEDBACK_BYTES)[0]
        return CapabilityError("domain_error", word)

    def _unanswered(self, call: "Call", exchange: Exchange) -> CapabilityError:
        """Records come in pairs, so the server's last words go to the operator instead."""
        failure = exchange.failure or Unanswered("closed", "hung up")
        message = explain(self._alias, failure, exchange.stderr, call.deadline, "ceilings.timeout_ms")
        call.run.warn(f"mcp_{failure.cause}", self._alias, message)
        if failure.cause == "timeout":
            return call.timed_out()
        # A stdio server is not started again, since it would have lost its state.
        reason, retryable = _UNANSWERED.get(failure.cause, ("transport_error", self._transport != "stdio"))
        return CapabilityError(reason, f"mcp_{failure.cause}", retryable=retryable)


def read_result(result: Mapping[str, Any], structured: bool) -> Any:
    """A tool with an output schema gives its structured content. Any other gives a list under `text`."""
    if result.get("resultType", "complete") != "complete":  # it wants input, or has started a task
        raise _invalid("mcp_unsupported_result")
    if structured:
        if "structuredContent" not in result:
            raise _invalid("mcp_structured_content_missing")
        return result["structuredContent"]
    if type(result.get("content")) is not list:
        raise _invalid("mcp_invalid_result")
    value: dict[str, Any] = {"text": []}
    for block in result["content"]:
        if (text := _text(block)) is not None:
            value["text"].append(text)
        elif type(block) is dict and block.get("type") in ("image", "audio"):
            value.setdefault("media", []).append(_media(block))
        else:
            value.setdefault("resources", []).append(_resource(block))
    if result.get("structuredContent") is not None:
        value["structured"] = result["structuredContent"]
    return value


def explain(alias: str, failure: Unanswered, stderr: str, deadline: float, setting: str) -> str:
    """For the operator. `stderr` is already free of secrets."""
    message = f"The MCP server of {alias} {failure.problem}" + ("" if failure.problem.endswith("?") else ".")
    if failure.cause == "timeout" and monotonic() >= deadline:
        message += " That was all the time that its run, evaluation or check had left."
    elif failure.cause == "timeout":
        message += f" If it needs longer, raise {setting} in the host file."
    if lines := stderr.strip()[-_SHOWN_CHARACTERS:].splitlines():
        message += " Its stderr:\n" + "\n".join(f"  {line}" for line in lines)
    return message


def _blocks(result: Mapping[str, Any]) -> list[Any]:
    return content if type(content := result.get("content")) is list else []


def _text(block: Any) -> str | None:
    is_text = type(block) is dict and block.get("type") == "text" and type(block.get("text")) is str
    return block["text"] if is_text else None


def _media(block: dict[str, Any]) -> dict[str, Any]:
    media = {key: block.get(key) for key in ("type", "mimeType", "data")}
    if any(type(item) is not str for item in media.values()):
        raise _invalid("mcp_invalid_result")
    return media


def _resource(block: Any) -> dict[str, Any]:
    kind = block.get("type") if type(block) is dict else None
    resource = block.get("resource") if kind == "resource" else block if kind == "resource_link" else None
    if type(resource) is not dict or type(resource.get("uri")) is not str:
        raise _invalid("mcp_unsupported_content")
    return {key: resource[key] for key in ("uri", "name", "mimeType", "text", "blob") if key in resource}


def _invalid(word: str) -> CapabilityError:
    return CapabilityError("invalid_result", word)
