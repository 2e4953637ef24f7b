"""An MCP server with no library under it, so that it starts at once and can misbehave to order.

As a script it serves stdio: `mcp_plain_server.py VERSION [QUIRK...]`. `serve_http` serves the same tools.
"""

import json
import os
import signal
import sys
import threading
import time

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
        return {"tools": TOOLS[:1] * 2}
    if "bad-schema" in quirks:
        return {"tools": [{"name": "stock", "inputSchema": {"type": "object", "$ref": "other.json"}}]}
    return {"tools": TOOLS[2:]} if cursor else {"tools": TOOLS[:2], "nextCursor": "rest"}


def answer(request, version, quirks=(), secret=""):
    method, params = request["method"], request.get("params", {})
    info, capabilities = {"name": "plain", "version": "1"}, {"tools": {}}
    cache = {"ttlMs": 0, "cacheScope": "private"} if version == MODERN else {}
    if method == "server/discover" and version == MODERN:
        reply = {"result": {"supportedVersions": [version], "capabilities": capabilities, **cache}}
    elif method == "initialize":
        reply = {"result": {"protocolVersion": version, "capabilities": capabilities, "serverInfo": info}}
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
    secret, lock = os.environ.get("TOKEN", ""), threading.Lock()
    if "crash" in quirks:
        sys.exit(f"cannot log in with {secret}")
    if "stubborn" in quirks:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if "banner" in quirks:
        print(f"listening, token {secret}\n\n[1, 2]", flush=True)

    def serve(request):
        reply = answer(request, version, quirks, secret)
        with lock:
            print(json.dumps(reply), flush=True)

    for line in sys.stdin:
        request = json.loads(line)
        with open("received.jsonl", "a") as log:
            log.write(line)
        unheard = "mute" in quirks or ("ignore-unknown" in quirks and request["method"] == "server/discover")
        if "id" in request and not unheard:
            threading.Thread(target=serve, args=(request,), daemon=True).start()
    if "stubborn" in quirks:
        time.sleep(60)


def serve_http(version, context=None, token=None):
    """A running server on loopback. `seen` holds each request's headers and body."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            server.seen.append((self.headers, request))
            given = self.headers.get("authorization", "")
            if token and given != f"Bearer {token}":
                return self.send(401, f"{given} is not known")
            if "id" not in request:
                return self.send(202, "")
            if request.get("params", {}).get("arguments", {}).get("hang_up"):
                return None
            reply = answer(request, version, (), given.removeprefix("Bearer "))
            return self.send(reply.get("status", 200), reply.get("raw") or json.dumps(reply))

        def send(self, status, body):
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.seen, server.handle_error = [], lambda *_: None
    if context:
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    return server


if __name__ == "__main__":
    serve_stdio(*sys.argv[1:])
