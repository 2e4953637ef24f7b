"""One of a server's tools as a capability: its call, its private records, and its reply as a value."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ptclisp.codec import JsonError, encode

from ...capability import Capability, CapabilityError
from ...crossing import MAX_DEPTH, clip, is_too_deep
from ...recording.inspection import value_identity
from ...schemas import Schema
from .catalog import Listed
from .dialects import compile_schema
from .exchange import McpExchange, Unanswered

if TYPE_CHECKING:
    from ...execution.call import Call
    from .link import Link

_FEEDBACK_BYTES = 1_024
# The envelope's reason for each cause, and whether another try could do better.
_UNANSWERED = {
    "unauthenticated": ("authentication_failed", False),
    "unauthorized": ("authentication_failed", False),
    "authorization_rejected": ("authentication_failed", False),
    "authorization_unavailable": ("unavailable", True),
    "denied": ("denied", False),
    "rate_limited": ("rate_limited", True),
    "unavailable": ("unavailable", True),
    "http": ("transport_error", False),
    "malformed": ("invalid_result", False),
    "too_large": ("invalid_result", False),
}


class Offer(NamedTuple):
    """What the host decided about the tool that the server calls `upstream`."""

    upstream: str
    name: str
    effect: str
    model_visible: bool
    feedback: str
    description: str | None = None
    digest_results: bool = False
    approval: bool = False


class McpTool(Capability):
    """Raises ValueError, which finishes a sentence about the server, if the tool cannot be used."""

    def __init__(self, listed: Listed, offer: Offer, link: "Link") -> None:
        if listed.flaw:
            raise ValueError(listed.flaw)
        super().__init__(
            offer.name,
            lambda arguments: None,  # `invoke` needs the whole call
            description=offer.description or link.secrets.result(listed.description),
            effect=offer.effect,
            model_visible=offer.model_visible,
            digest_results=offer.digest_results,
            approval=offer.approval,
        )
        self.upstream = listed.name
        self.says_it_reads = listed.says_it_reads
        self.granted_effect = offer.effect  # only the host's word lets a request be sent again
        self.feedback = offer.feedback
        self._link = link
        self._alias = link.alias
        self._config = link.config
        self._transport = link.kind
        arguments = listed.input_schema
        if type(arguments) is dict:
            arguments = {"type": "object", **arguments}
        self.input_schema = self._compile(arguments, "inputSchema")
        if listed.output_schema is not None:
            self.output_schema = self._compile(listed.output_schema, "outputSchema")

    def _compile(self, document: Any, key: str) -> Schema:
        try:
            return compile_schema(self._link.secrets.result(document))
        except ValueError as error:
            raise ValueError(
                f"gives {self.upstream} a schema that cannot be used: in {key}, {error}"
            ) from None

    def admit(self, call: "Call") -> None:
        if is_too_deep(call.arguments, MAX_DEPTH - 1):  # its request, two levels deeper, must fit a record
            message = f"The arguments of {self.name} may be at most {MAX_DEPTH - 1} deep."
            raise CapabilityError("invalid_arguments", kind="protocol_error", message=message)

    def invoke(self, call: "Call") -> Any:
        capture = call.run.inspection is not None
        exchange = self._link.call(self.upstream, call.arguments, self.granted_effect, call.deadline)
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
        secrets = self._link.secrets
        said = secrets(body[part]) if failed else secrets.result(body[part], encoded)
        if said is not body[part]:  # a mark can be longer than the secret that it replaced
            body = {**body, part: said}
            encoded = encode(body)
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

    def _record(self, call: "Call", exchange: McpExchange, body: dict[str, Any], digested: bool) -> None:
        link = {"request_id": body["id"]}
        common = {"transport": self._transport}
        if call.environment.mission is not None:
            common["mission_name"] = call.environment.mission
        kept = {"body_identity": value_identity(body)} if digested else {"body": body}
        records = [("mcp-request", link, {**common, "body": exchange.request})]
        records.append(("mcp-response", link, {**common, **kept}))
        if exchange.stderr or exchange.stderr_truncated:
            stderr = {"text": exchange.stderr, "truncated": exchange.stderr_truncated}
            records.append(("mcp-stderr", link, {**common, **stderr}))
        call.record(*records)

    def _refusal(self, said: dict[str, Any], part: str) -> CapabilityError:
        word = "mcp_remote_error"
        text = said.get("message", "")
        if part == "result":
            word = "mcp_domain_error"
            text = "\n".join(filter(None, map(_text, _blocks(said))))
        if self.feedback == "bounded" and text:
            word = clip(text, _FEEDBACK_BYTES)[0]
        return CapabilityError("domain_error", word)

    def _unanswered(self, call: "Call", exchange: McpExchange) -> CapabilityError:
        """Records come in pairs, so the server's last words go to the operator instead."""
        failure = exchange.failure or Unanswered("closed", "hung up")
        message = self._link.explain(failure, exchange.stderr, call.deadline)
        call.run.warn(f"mcp_{failure.cause}", self._alias, message)
        if failure.cause == "timeout":
            return call.timed_out()
        if exchange.undelivered:  # so a write is known not to have happened
            call.answered = True
        comes_back = self._link.restarts or self._transport != "stdio"
        reason, retryable = _UNANSWERED.get(failure.cause, ("transport_error", comes_back))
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
        text = _text(block)
        if text is not None:
            value["text"].append(text)
        elif type(block) is dict and block.get("type") in ("image", "audio"):
            value.setdefault("media", []).append(_media(block))
        else:
            value.setdefault("resources", []).append(_resource(block))
    if result.get("structuredContent") is not None:
        value["structured"] = result["structuredContent"]
    return value


def _blocks(result: Mapping[str, Any]) -> list[Any]:
    content = result.get("content")
    return content if type(content) is list else []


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
    resource = None
    if kind == "resource":
        resource = block.get("resource")
    elif kind == "resource_link":
        resource = block
    if type(resource) is not dict or type(resource.get("uri")) is not str:
        raise _invalid("mcp_unsupported_content")
    return {key: resource[key] for key in ("uri", "name", "mimeType", "text", "blob") if key in resource}


def _invalid(word: str) -> CapabilityError:
    return CapabilityError("invalid_result", word)
