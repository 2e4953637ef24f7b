"""An MCP server with no library under it, so that it starts at once and can misbehave to order.

As a script it serves stdio: `mcp_plain_server.py VERSION [QUIRK...]`. `serve_http` serves the same tools.
It refuses a client that breaks the protocol. Each rule names the file of the official SDK, `mcp`, that has it.
"""

import json
import os
import signal
import sys
import threading
import time
import uuid

MODERN = "2026-07-28"
OBJECT = {"type": "object"}
UNITS = {"type": "object", "properties": {"units": {"type": "integer"}}, "required": ["units"]}
STAMPED = {"type": "object", "properties": {"at": {"type": "string", "format": "date-time"}}}
TOOLS = [
    {
        "name": "stock",
        "description": "Units in stock.",
        "inputSchema": {"type": "object", "properties": {"sku": {"type": "string"}}, "required": ["sku"]},
        "outputSchema": UNITS,
    },
    {"name": "typed", "inputSchema": OBJECT, "outputSchema": UNITS},
    {"name": "stamped", "inputSchema": OBJECT, "outputSchema": STAMPED},
    {"name": "fingerprint", "inputSchema": OBJECT, "outputSchema": OBJECT},
    *({"name": name, "inputSchema": OBJECT} for name in ("Do", "write", "leak", "environment", "spawn")),
]
OLD = {
    "$schema": "http://json-schema.org/draft-03/schema#",
    "type": "object",
    "required": None,
    "properties": {
        "days": {"type": "integer", "minimum": 0, "exclusiveMinimum": True, "required": True},
        "note": {"type": "STRING", "nullable": True, "description": None},
        "pair": {
            "type": "array",
            "items": [{"type": "string"}, {"type": "integer"}],
            "additionalItems": False,
        },
        "any": {"type": "any"},
        "count": {"type": "int"},
    },
}
ODD_TOOLS = [
    None,
    {"description": "It has no name."},
    {"name": "old", "inputSchema": OLD},
    {"name": "untyped", "inputSchema": {}, "description": 7, "annotations": "none"},
    {"name": "bare"},
    {"name": "broken", "inputSchema": {"type": "object", "properties": {"n": {"minimum": "one"}}}},
    {"name": "worded", "inputSchema": "none", "outputSchema": []},
    *({"name": name, "inputSchema": OBJECT} for name in ("getAll", "twin", "Twin")),
]
MEETING = threading.Barrier(2)


def text(content):
    return {"content": [{"type": "text", "text": content}]}


def structured(content):
    return {"content": [], "structuredContent": content}


def call(name, arguments, secret):
    """`Do`, `write` and the typed tools do whatever their arguments say."""
    if name == "stock":
        return {"result": structured({"units": {"A-1": 7}.get(arguments["sku"], 0)})}
    if name == "fingerprint":
        return {"result": structured({"hash": "sha256:" + "ab" * 32, "other": "plain"})}
    if name == "environment":
        return {"result": text(json.dumps({**os.environ, "cwd": os.getcwd()}))}
    if name == "spawn":
        import subprocess

        child = subprocess.Popen(["sleep", "60"])
        with open("pids.tmp", "w") as file:
            file.write(f"{os.getpid()} {child.pid}")
        os.rename("pids.tmp", "pids")
    if name == "leak":
        arguments = json.loads(json.dumps(arguments).replace("SECRET", json.dumps(secret)[1:-1]))
    if "stderr" in arguments:
        print(arguments["stderr"] * arguments.get("times", 1), end="", file=sys.stderr, flush=True)
        print(arguments.get("last", ""), end="", file=sys.stderr, flush=True)
    if "meet" in arguments:  # answers only while another call is open
        MEETING.wait()
    if "cut" in arguments:
        return {"result": text(arguments["cut"] + "\ud83c")}
    time.sleep(arguments.get("sleep", 0))
    if "exit" in arguments:
        os._exit(arguments["exit"])
    if "bytes" in arguments:
        return {"result": text("x" * arguments["bytes"])}
    for key in ("error", "result", "raw", "status"):
        if key in arguments:
            return {key: arguments[key]}
    return {"result": text(json.dumps(arguments))}


def list_tools(cursor, quirks):
    if "circle" in quirks:
        return {"tools": [], "nextCursor": "again"}
    if "twice" in quirks:
        return {"tools": [TOOLS[0], {**TOOLS[0], "inputSchema": OBJECT}]}
    if "bad-schema" in quirks:
        return {"tools": [{"name": "stock", "inputSchema": {"type": "object", "$ref": "other.json"}}]}
    if "odd-tools" in quirks:
        return {"tools": ODD_TOOLS + TOOLS}
    if "empty-end" in quirks or "empty-refused" in quirks:
        return {"tools": TOOLS, "nextCursor": ""}
    if cursor is None:
        return {"tools": TOOLS[:2], "nextCursor": "" if "empty-cursor" in quirks else "rest"}
    return {"tools": TOOLS[2:]}


def error(request, code, message):
    return {"jsonrpc": "2.0", "id": request.get("id"), "error": {"code": code, "message": message}}


def spoken(reply, quirks):
    """Only version 2025-03-26 permits a batch."""
    log = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "busy"}}
    return json.dumps([log, reply] if "batch" in quirks else reply)


def broken_http_rule(headers, request, version, sessions):
    """The status and the reason, if the request must be refused."""
    # server/streamable_http.py: a client takes both kinds of reply, and sends JSON.
    if not all(kind in headers.get("accept", "") for kind in ("application/json", "text/event-stream")):
        return 406, "Not Acceptable"
    if not headers.get("content-type", "").startswith("application/json"):
        return 415, "Unsupported Media Type"
    if version == MODERN:
        # shared/inbound.py: the headers repeat the body's version, method and name.
        repeated = {
            "mcp-protocol-version": version,
            "mcp-method": request["method"],
            "mcp-name": request.get("params", {}).get("name"),
        }
        if any(headers.get(name) != value for name, value in repeated.items()):
            return 400, "Header mismatch"
    elif request["method"] not in ("initialize", "server/discover"):
        # server/streamable_http.py: each later request names a session that the server still has.
        if "mcp-session-id" not in headers:
            return 400, "Missing session ID"
        if headers["mcp-session-id"] not in sessions:
            return 404, "Session not found"
    return None


def answer(request, version, quirks=(), secret=""):
    method = request["method"]
    params = request.get("params", {})
    info = {"name": "plain", "version": "1"}
    capabilities = {"tools": {}}
    # shared/inbound.py: with no handshake, each request states its version.
    if (
        version == MODERN
        and params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion") != version
    ):
        return error(request, -32602, "The request states no protocol version")
    if "empty-refused" in quirks and params.get("cursor") == "":
        return error(request, -32602, "Invalid cursor")
    cache = {"ttlMs": 0, "cacheScope": "private"} if version == MODERN else {}
    if method == "server/discover" and version == MODERN:
        reply = {"result": {"supportedVersions": [version], "capabilities": capabilities, **cache}}
    elif method == "initialize":
        reply = {"result": {"protocolVersion": version, "capabilities": capabilities, "serverInfo": info}}
    elif method == "ping":
        reply = {"result": {}}
    elif method == "tools/list":
        reply = {"result": {**list_tools(params.get("cursor"), quirks), **cache}}
    elif method == "tools/call":
        reply = call(params["name"], params.get("arguments", {}), secret)
    else:
        reply = {"error": {"code": -32601, "message": "Method not found"}}
    if version == MODERN and type(reply.get("result")) is dict:
        reply["result"] = {"resultType": "complete", **reply["result"]}
    return {"jsonrpc": "2.0", "id": request["id"], **reply}


def serve_stdio(version, *quirks):
    secret = os.environ.get("TOKEN", "")
    lock = threading.Lock()
    ready = version == MODERN
    if "crash" in quirks:
        sys.exit(f"cannot log in with {secret}")
    if "stubborn" in quirks:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if "banner" in quirks:
        print(f"listening, token {secret}\n\n[1, 2]", flush=True)

    def serve(request, ready):
        # server/runner.py: no tool is served before the handshake.
        if request["method"].startswith("tools/") and not ready:
            reply = error(request, -32602, "Not initialized")
        else:
            reply = answer(request, version, quirks, secret)
        with lock:
            print(spoken(reply, quirks), flush=True)

    for line in sys.stdin:
        request = json.loads(line)
        with open("received.jsonl", "a") as log:
            log.write(line)
        ready |= request["method"] == "initialize"
        unheard = "mute" in quirks or ("ignore-unknown" in quirks and request["method"] == "server/discover")
        if "id" in request and not unheard:
            threading.Thread(target=serve, args=(request, ready), daemon=True).start()
    if "stubborn" in quirks:
        time.sleep(60)


def serve_http(version, context=None, token=None, quirks=()):
    """A running server on loopback. `seen` has each request's headers and body, `served` those that it ran."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            server.seen.append((self.headers, request))
            given = self.headers.get("authorization", "")
            if token and given != f"Bearer {token}":
                return self.send(401, f"{given} is not known")
            if broken := broken_http_rule(self.headers, request, version, sessions):
                status, reason = broken
                if "forgets-with-400" in quirks:
                    status = 400
                return self.send(status, json.dumps(error(request, -32600, reason)))
            if "id" not in request:
                return self.send(202, "")
            server.served.append(request)
            arguments = request.get("params", {}).get("arguments", {})
            if arguments.get("hang_up"):
                return None
            if arguments.get("expire"):
                sessions.clear()
            session = None
            if request["method"] == "initialize":
                session = uuid.uuid4().hex
                sessions.add(session)
            reply = answer(request, version, quirks, given.removeprefix("Bearer "))
            body = reply.get("raw") or spoken(reply, quirks)
            if "events" in quirks:
                return self.send(
                    200, f"id: 1\r\ndata:\r\n\r\ndata: {body}\r\n\r\n", session, "text/event-stream"
                )
            return self.send(reply.get("status", 200), body, session)

        def send(self, status, body, session=None, kind="application/json"):
            self.send_response(status)
            self.send_header("content-type", kind)
            if session:
                self.send_header("mcp-session-id", session)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    sessions = set()
    server.seen = []
    server.served = []
    server.handle_error = lambda *_: None
    if context:
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    return server


if __name__ == "__main__":
    serve_stdio(*sys.argv[1:])
