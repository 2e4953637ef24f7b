"""A loopback server that answers in the wire formats of OpenAI, Anthropic and Google, and keeps their rules.

Each request that breaks no rule takes the next of `replies`, a dict of:

- `text`; `call` (name, arguments as text) or several `calls`; `thought`; `cut`; `refuse`
- `usage` (input, output, cached; None for none) and `cost`
- `edit`, a function that changes the finished document
- `status`, with `message`, `code` and `headers`; or `raw`, `stall` or `drop`
"""

import base64
import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple

import provider_rules


class Seen(NamedTuple):
    path: str
    headers: dict
    body: dict


class Call(NamedTuple):
    id: str
    name: str
    arguments: str


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = []
        self.seen = []
        self.complaints = []
        self.hung_up = threading.Event()
        self.closed = threading.Event()
        self.given = {part: [] for part in _FORMATS}
        self.call_numbers = count(1)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.seen.append(Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        part = next(part for part in _FORMATS if part in self.path)
        if complaint := _FORMATS[part].rules(body, server.given[part]):
            server.complaints.append(complaint)
            reply = {"status": 400, "message": complaint}
        else:
            reply = {"usage": (100, 7, 0), **(server.replies.pop(0) if server.replies else {"text": "ok"})}
        if reply.get("stall"):
            self.rfile.read(1)
            server.hung_up.set()
        if reply.get("stall") or reply.get("drop"):
            self.close_connection = True
            return
        status = reply.get("status", 200)
        if status != 200:
            error = {
                "message": reply.get("message", "no"),
                "type": "error",
                "code": reply.get("code", status),
            }
            document = {"type": "error", "error": error | reply.get("error", {})}
        else:
            asked = [reply["call"]] if "call" in reply else reply.get("calls", [])
            calls = [Call(f"call_{next(server.call_numbers)}", *call) for call in asked]
            document = _FORMATS[part].write(reply, calls, body, server.given[part])
            if "edit" in reply:
                reply["edit"](document)
        data = reply.get("raw", json.dumps(document)).encode()
        self.send_response(status)
        self.send_header("content-type", "text/html" if "raw" in reply else "application/json")
        self.send_header("content-length", str(len(data)))
        for name, value in reply.get("headers", {"retry-after-ms": "1"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def finish(self):
        super().finish()
        self.server.closed.set()

    def log_message(self, *_):
        pass


def signature(thought):
    return base64.b64encode(b"\xff\xfe" + thought.encode()).decode()


def _chat(reply, calls, body, given):
    model = body["model"]
    message = {"role": "assistant", "content": reply.get("text")}
    if calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in calls
        ]
    if thought := reply.get("thought"):
        if model.startswith("gemini"):
            message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": signature(thought)}}
        elif model.startswith("anthropic/"):
            detail = {"type": "reasoning.text", "text": thought, "signature": signature(thought)}
            message["reasoning_details"] = [{**detail, "format": "anthropic-claude-v1", "index": 0}]
        else:
            message["reasoning" if "gpt-oss" in model else "reasoning_content"] = thought
    if "refuse" in reply:
        message["refusal"] = reply["refuse"]
    given.append(message)
    reason = "length" if reply.get("cut") else "tool_calls" if calls else "stop"
    choice = {"index": 0, "message": message, "finish_reason": reason, "native_finish_reason": reason}
    document = {"id": "c1", "object": "chat.completion", "created": 1, "model": model, "provider": "Loopback"}
    if reply["usage"]:
        read, written, cached = reply["usage"]
        document["usage"] = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
            "prompt_tokens_details": {"cached_tokens": cached},
            **({"cost": reply["cost"]} if "cost" in reply else {}),
        }
    return {**document, "choices": [choice]}


def _responses(reply, calls, body, given):
    output = []
    if thought := reply.get("thought"):
        sealed = signature(thought) if "reasoning.encrypted_content" in body.get("include", []) else None
        summary = [{"type": "summary_text", "text": thought}]
        item = {"type": "reasoning", "id": f"rs_{len(given)}", "summary": summary}
        output.append({**item, "encrypted_content": sealed})
    content = []
    if "text" in reply:
        content.append({"type": "output_text", "text": reply["text"], "annotations": []})
    if "refuse" in reply:
        content.append({"type": "refusal", "refusal": reply["refuse"]})
    if content:
        output.append({"type": "message", "id": f"msg_{len(given)}", "role": "assistant", "content": content})
    for call in calls:
        item = {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id}
        output.append({**item, "name": call.name, "arguments": call.arguments})
    given.append(output)
    document = {"id": "r1", "object": "response", "created_at": 1, "model": body["model"]}
    document["status"] = "completed"
    if reply.get("cut"):
        document |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    if reply["usage"]:
        read, written, cached = reply["usage"]
        document["usage"] = {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
            "input_tokens_details": {"cached_tokens": cached},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
    return {**document, "output": output}


def _anthropic(reply, calls, body, given):
    content = []
    if thought := reply.get("thought"):
        content.append({"type": "thinking", "thinking": thought, "signature": signature(thought)})
    if "text" in reply:
        content.append({"type": "text", "text": reply["text"]})
    for call in calls:
        content.append(
            {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        )
    given.append(content)
    reason = "max_tokens" if reply.get("cut") else "tool_use" if calls else "end_turn"
    document = {"id": "m1", "type": "message", "role": "assistant", "model": body["model"]}
    document["stop_reason"] = "refusal" if "refuse" in reply else reason
    if reply["usage"]:
        read, written, cached = reply["usage"]  # here alone, the cached tokens are not among the input's
        counts = {"input_tokens": read - cached, "output_tokens": written, "cache_read_input_tokens": cached}
        document["usage"] = counts
    return {**document, "content": content}


def _google(reply, calls, body, given):
    parts = [{"text": reply["text"]}] if "text" in reply else []
    for call in calls:
        parts.append({"functionCall": {"id": call.id, "name": call.name, "args": json.loads(call.arguments)}})
    if thought := reply.get("thought"):
        if parts:
            parts[-len(calls)]["thoughtSignature"] = signature(thought)  # the first call, or else the text
        parts.insert(0, {"text": thought, "thought": True})
    given.append(parts)
    reason = "SAFETY" if "refuse" in reply else "MAX_TOKENS" if reply.get("cut") else "STOP"
    document = {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}]}
    if reply["usage"]:
        read, written, cached = reply["usage"]
        counts = {
            "promptTokenCount": read,
            "candidatesTokenCount": written,
            "cachedContentTokenCount": cached,
        }
        document["usageMetadata"] = counts
    return {**document, "modelVersion": "gemini"}


class _Format(NamedTuple):
    write: Callable
    rules: Callable


_FORMATS = {
    "/chat/completions": _Format(_chat, provider_rules.chat),
    "/responses": _Format(_responses, provider_rules.responses),
    "/messages": _Format(_anthropic, provider_rules.anthropic),
    ":generateContent": _Format(_google, provider_rules.google),
}
