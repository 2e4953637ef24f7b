"""A loopback server that answers in the wire formats of OpenAI, Anthropic and Google.

Each request takes the next of `replies`: a dict of `text`, `call` (name, arguments as text), `usage`
(input, output, cached; None for none), `cost`, `cut`, `status` with `message`, `raw`, `stall` or `drop`.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Seen(NamedTuple):
    path: str
    headers: dict
    body: dict


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.seen = [], []
        self.hung_up, self.closed = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.seen.append(Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        reply = {
            "usage": (100, 7, 0),
            **(self.server.replies.pop(0) if self.server.replies else {"text": "ok"}),
        }
        if reply.get("stall"):
            self.rfile.read(1)
            self.server.hung_up.set()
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
            document = {"type": "error", "error": error}
        else:
            write = next(write for part, write in _FORMATS.items() if part in self.path)
            document = write(reply, body.get("model", "gemini"))
        data = reply.get("raw", json.dumps(document)).encode()
        self.send_response(status)
        self.send_header("content-type", "text/html" if "raw" in reply else "application/json")
        self.send_header("content-length", str(len(data)))
        self.send_header("retry-after", "0")
        self.end_headers()
        self.wfile.write(data)

    def finish(self):
        super().finish()
        self.server.closed.set()

    def log_message(self, *_):
        pass


def _chat(reply, model):
    message = {"role": "assistant", "content": reply.get("text")}
    if call := reply.get("call"):
        function = {"name": call[0], "arguments": call[1]}
        message["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
    reason = "length" if reply.get("cut") else "tool_calls" if call else "stop"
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


def _responses(reply, model):
    output = []
    if "text" in reply:
        content = [{"type": "output_text", "text": reply["text"], "annotations": []}]
        output.append({"type": "message", "id": "m1", "role": "assistant", "content": content})
    if call := reply.get("call"):
        output.append(
            {"type": "function_call", "id": "f1", "call_id": "call_1", "name": call[0], "arguments": call[1]}
        )
    document = {"id": "r1", "object": "response", "created_at": 1, "model": model, "status": "completed"}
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


def _anthropic(reply, model):
    content = [{"type": "text", "text": reply["text"]}] if "text" in reply else []
    if call := reply.get("call"):
        content.append({"type": "tool_use", "id": "call_1", "name": call[0], "input": json.loads(call[1])})
    reason = "max_tokens" if reply.get("cut") else "tool_use" if call else "end_turn"
    document = {"id": "m1", "type": "message", "role": "assistant", "model": model, "stop_reason": reason}
    if reply["usage"]:
        read, written, cached = reply["usage"]  # here alone, the cached tokens are not among the input's
        counts = {"input_tokens": read - cached, "output_tokens": written, "cache_read_input_tokens": cached}
        document["usage"] = counts
    return {**document, "content": content}


def _google(reply, model):
    parts = [{"text": reply["text"]}] if "text" in reply else []
    if call := reply.get("call"):
        parts.append({"functionCall": {"id": "call_1", "name": call[0], "args": json.loads(call[1])}})
    reason = "MAX_TOKENS" if reply.get("cut") else "STOP"
    document = {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}]}
    if reply["usage"]:
        read, written, cached = reply["usage"]
        counts = {
            "promptTokenCount": read,
            "candidatesTokenCount": written,
            "cachedContentTokenCount": cached,
        }
        document["usageMetadata"] = counts
    return {**document, "modelVersion": model}


_FORMATS = {
    "/chat/completions": _chat,
    "/responses": _responses,
    "/messages": _anthropic,
    ":generateContent": _google,
}
