"""Signing in to the SDK's own authorization server, and using, refreshing and guarding the tokens."""

import socket
import stat
import webbrowser

import pytest

from ptclisp.kernel import Application, Kernel, KernelError, McpServer

httpx2 = pytest.importorskip("httpx2", reason="needs the mcp extra")
mcp_oauth_server = pytest.importorskip("mcp_oauth_server", reason="needs the mcp extra")

TOOLS = {"whoami": {"as": "shop.whoami", "effect": "read"}, "pay": {"as": "shop.pay", "effect": "write"}}
SIGN_IN = ("--authorize-mcp", "shop")


@pytest.fixture
def issuer(certificate, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(webbrowser, "open", lambda url: httpx2.get(url, follow_redirects=True))
    with mcp_oauth_server.protected_server(certificate) as issuer:
        yield issuer


def install(shop, issuer, /, host=None, **oauth):
    transport = {"type": "streamable_http", "endpoint": issuer.endpoint, "oauth": oauth}
    return shop.install(transport, tools=TOOLS, host=host)


def test_one_sign_in_serves_later_runs_and_no_token_is_shown_or_recorded(shop, issuer, tmp_path):
    refused = install(shop, issuer).run()
    assert refused.status == 4 and "active_preflight/authorization_required" in refused.err
    assert "--authorize-mcp shop" in refused.err
    assert not issuer.consents and not (tmp_path / "state").exists()

    first = shop.run("1", *SIGN_IN)
    assert first.status == 0 and f"{issuer.url}/authorize?" in first.err
    assert shop.call(("whoami", {}))[0]["value"] == {"result": "holder of [redacted]"}
    assert len(issuer.consents) == 1
    assert shop.started()["connector_snapshots"][0]["declaration"]["authorization_mode"] == "oauth"

    (store,) = [path for path in (tmp_path / "state").rglob("*") if path.is_file()]
    assert stat.S_IMODE(store.stat().st_mode) == 0o600
    assert stat.S_IMODE(store.parent.stat().st_mode) == 0o700
    written = b"".join(path.read_bytes() for path in shop.path.rglob("*") if path.is_file())
    assert not any(token.encode() in written for token in (*issuer.access, *issuer.refresh))


def test_tokens_are_refreshed_until_the_issuer_revokes_them(shop, issuer):
    install(shop, issuer).run("1", *SIGN_IN)
    issuer.access.clear()
    assert shop.call(("pay", {}))[0]["value"] == {"result": 1}
    assert (issuer.refreshes, issuer.payments, len(issuer.consents)) == (1, 1, 1)
    issuer.access.clear()
    issuer.refresh.clear()
    assert "authorization_required" in shop.run().err
    assert shop.run("1", *SIGN_IN).status == 0


@pytest.mark.parametrize("method", ["none", "client_secret_basic", "client_secret_post"])
def test_a_registered_client_under_a_full_policy(shop, issuer, method):
    from mcp.shared.auth import OAuthClientInformationFull

    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    secret = None if method == "none" else "a-secret-of-the-client"
    issuer.clients["ours"] = OAuthClientInformationFull(
        client_id="ours",
        client_secret=secret,
        token_endpoint_auth_method=method,
        redirect_uris=[f"http://127.0.0.1:{port}/callback"],
        scope="tools.read tools.admin",
    )
    client = {
        "registration": "pre_registered",
        "client_id": "ours",
        "token_endpoint_auth_method": method,
        "grant_types": ["authorization_code", "refresh_token"],
        "loopback_redirect": {"host": "127.0.0.1", "port": port, "path": "/callback"},
    }
    if secret:
        client["client_secret_binding"] = "secret"
    install(
        shop,
        issuer,
        host={"credentials": {"secret": {"literal": secret or "unused"}}},
        installation_id="bank",
        issuer=issuer.url,
        resource=issuer.endpoint,
        scope_ceiling=["tools.read", "offline_access"],
        default_scopes=["tools.read"],
        refresh_access="when_supported",
        network={"additional_origins": [], "private_network_origins": []},
        client=client,
    )
    done = shop.run("1", *SIGN_IN)
    assert done.status == 0, done.err
    issuer.access.clear()
    assert shop.call(("pay", {}))[0]["status"] == "ok"
    assert list(issuer.clients) == ["ours"] and issuer.consents == [["tools.read"]]


def test_a_server_cannot_widen_the_scopes_and_refreshing_can_be_forbidden(shop, issuer):
    install(shop, issuer, scope_ceiling=["tools.read"], refresh_access="none").run("1", *SIGN_IN)
    assert issuer.consents == [["tools.read"]] and shop.run().status == 0
    issuer.access.clear()
    assert "authorization_required" in shop.run().err and issuer.refreshes == 0


def test_an_issuer_outside_the_allowed_origins_is_not_contacted(shop, issuer, certificate):
    from starlette.applications import Starlette
    from starlette.responses import JSONResponse
    from starlette.routing import Route

    def app_at(url):
        metadata = {"resource": f"{url}/mcp", "authorization_servers": [issuer.url]}
        path = "/.well-known/oauth-protected-resource/mcp"
        return Starlette(routes=[Route(path, lambda request: JSONResponse(metadata))])

    with mcp_oauth_server.serving(app_at, certificate) as url:
        transport = {"type": "streamable_http", "endpoint": f"{url}/mcp", "oauth": {"network": {}}}
        done = shop.install(transport, tools=TOOLS).run("1", *SIGN_IN)
    assert "is not in oauth.network.additional_origins" in done.err and not issuer.clients


def test_a_sign_in_that_cannot_be_made(shop, issuer, ptc):
    issuer.declines = True
    assert "authorization_rejected" in install(shop, issuer).run("1", *SIGN_IN).err
    assert "authorization_target_unknown" in shop.run("1", "--authorize-mcp", "shoe").err
    assert "authorization_not_applicable" in ptc("doctor", shop.install().path, *SIGN_IN).err


def test_a_token_that_is_revoked_in_the_middle_of_a_run(issuer):
    with McpServer(issuer.endpoint) as bank:
        bank.authorize()
        with Kernel(Application(), capabilities=bank).session() as session:
            issuer.access.clear()
            issuer.refresh.clear()
            assert session.evaluate("(:details (tool/pay {}))").value == "mcp_unauthorized"
    assert (issuer.payments, len(issuer.consents)) == (0, 1)


def test_python_signs_in_and_a_write_outlives_its_token_and_runs_once(issuer):
    with McpServer(issuer.endpoint) as bank:
        with pytest.raises(KernelError, match=r"authorize\(\)"):
            bank.capabilities()
        bank.authorize()
        with Kernel(Application(), capabilities=bank).session() as session:
            issuer.access.clear()
            assert session.evaluate("(:value (tool/pay {}))").value == {"result": 1}
            bank.sign_out()
            assert session.evaluate("(name (:reason (tool/pay {})))").value == "authentication_failed"
    assert issuer.payments == 1 and not issuer.refresh
