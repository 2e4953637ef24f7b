import datetime
import ipaddress
import json
import ssl
import sys

import mcp_plain_server
import pytest

from ptclisp.analysis import open_traces

TOOLS = {
    **{name: {"as": f"shop.{name}", "effect": "read"} for name in ("stock", "typed", "stamped", "leak")},
    **{name: {"as": f"shop.{name}", "effect": "read"} for name in ("environment", "spawn", "fingerprint")},
    "Do": {"as": "shop.do", "effect": "read"},
    "write": {"as": "shop.write", "effect": "write"},
}


class Shop:
    """A project whose mission has one MCP server, and whose input is a program for that mission."""

    def __init__(self, write_project, ptc):
        self._write_project, self._ptc = write_project, ptc

    @staticmethod
    def stdio(version=mcp_plain_server.MODERN, *quirks, **more):
        arguments = ["-S", mcp_plain_server.__file__, version, *quirks]
        return {
            "type": "stdio",
            "command": sys.executable,
            "args": arguments,
            "start_timeout_ms": 20_000,
            **more,
        }

    def install(self, transport=None, *, tools=None, config=None, host=None, manifest=None, **settings):
        tools = tools or TOOLS
        config = {"allow": [tool["as"] for tool in tools.values()]} if config is None else config
        self.path = self._write_project(
            '(kernel/eval-source "default" (get input "program"))',
            libraries=["kernel"],
            missions={"default": {"providers": ["shop"]}},
            providers={"mission": [{"name": "shop", "config": config}]},
            **(manifest or {}),
        )
        shop = {"source": "mcp", "installation_revision": "v1", "transport": transport or self.stdio()}
        document = {"install": {"shop": {**shop, "tools": tools, **settings}}, **(host or {})}
        (self.path / "ptc-host.json").write_text(json.dumps(document, indent=2))
        self.edit("ptc-project.json", lambda project: project.update(host={"path": "ptc-host.json"}))
        return self

    def edit(self, name, change):
        document = json.loads((self.path / name).read_text())
        change(document)
        (self.path / name).write_text(json.dumps(document, indent=2))

    def run(self, program="1", *options):
        (self.path / "input.json").write_text(json.dumps({"program": program}))
        return self._ptc("run", self.path, "--input", "input.json", *options)

    def call(self, *calls):
        """The envelopes of (name, arguments) calls, made in order."""
        forms = (f"(tool/shop.{name} (json/parse-string {json.dumps(json.dumps(a))}))" for name, a in calls)
        self.finished = self.run(f"[{' '.join(forms)}]")
        assert self.finished.status == 0, self.finished.err
        return self.finished.json["value"]

    def received(self):
        return [json.loads(line) for line in (self.path / "received.jsonl").read_text().splitlines()]

    def started(self):
        newest = max((self.path / ".ptc/traces").iterdir(), key=lambda file: file.stat().st_mtime_ns)
        return json.loads(newest.read_text().splitlines()[0])["data"]

    def read(self, collection):
        """A collection of the project's one run, through the reader that admits artifacts."""
        with open_traces(self.path / ".ptc/traces", inspection=self.path / ".ptc/inspection") as evidence:
            (run,) = evidence.runs()["items"]
            return evidence.read(run["run_id"], collection=collection)["items"]


@pytest.fixture
def shop(write_project, ptc):
    pytest.importorskip("mcp", reason="needs the mcp extra")
    return Shop(write_project, ptc)


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A file with a self-signed certificate for 127.0.0.1, and its key."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=loopback"), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    path = tmp_path_factory.mktemp("tls") / "loopback.pem"
    path.write_bytes(
        builder.add_extension(address, False).sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, pkcs8, serialization.NoEncryption())
    )
    return path


@pytest.fixture
def http(request, monkeypatch):
    """Start the plain server on loopback. `transport` on what it gives is the host file's way to it."""
    servers = []
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def start(version=mcp_plain_server.MODERN, tls=False, token=None, quirks=()):
        context = None
        if tls:
            context, file = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), request.getfixturevalue("certificate")
            context.load_cert_chain(file)
            monkeypatch.setenv("SSL_CERT_FILE", str(file))
        server = mcp_plain_server.serve_http(version, context, token, quirks)
        servers.append(server)
        endpoint = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/mcp"
        server.transport = {
            "type": "streamable_http",
            "endpoint": endpoint,
            "allow_insecure_loopback": not tls,
        }
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(params=["stdio", "streamable_http"])
def transport(request, http):
    """Each way to the plain server, by protocol version."""
    if request.param == "stdio":
        return Shop.stdio
    return lambda version=mcp_plain_server.MODERN: http(version).transport
