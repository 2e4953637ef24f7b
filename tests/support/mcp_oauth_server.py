"""The SDK's own authorization server and MCP server, on loopback.

The SDK's handlers check PKCE, redirect URIs, clients, scopes and bearer tokens. This file only keeps what
they issue, and stands in for the person who consents. A refresh token works once.
"""

import secrets
import socket
import threading
import time
from contextlib import contextmanager

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken

SCOPES = ["tools.read", "tools.admin"]


class Issuer:
    def __init__(self, url):
        self.url = url
        self.endpoint = f"{url}/mcp"
        self.clients = {}
        self.codes = {}
        self.access = {}
        self.refresh = {}
        self.consents = []
        self.declines = False
        self.lifetime = 3600
        self.refreshes = 0
        self.payments = 0

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        self.consents.append(params.scopes)
        if self.declines:
            return construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        code = secrets.token_hex()
        asked = params.model_dump(exclude={"state"})
        self.codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 60, **asked
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue(client, authorization_code.scopes, authorization_code.resource)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.pop(refresh_token, None)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        self.refreshes += 1
        return self._issue(client, scopes, refresh_token.resource)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()

    def _issue(self, client, scopes, resource):
        grant = {"client_id": client.client_id, "scopes": scopes, "resource": resource}
        access = secrets.token_hex()
        refresh = secrets.token_hex()
        self.access[access] = AccessToken(token=access, **grant)
        self.refresh[refresh] = RefreshToken(token=refresh, **grant)
        scope = " ".join(scopes)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime, scope=scope)


@contextmanager
def serving(app_at, certificate=None):
    """Serve the app that `app_at` makes for a URL, and give that URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"{'https' if certificate else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            app_at(url), log_config=None, ssl_certfile=certificate, timeout_graceful_shutdown=1
        )
        web = uvicorn.Server(config)
        thread = threading.Thread(target=web.run, args=([listener],))
        thread.start()
        try:
            yield url
        finally:
            web.should_exit = True
            thread.join()


@contextmanager
def protected_server(certificate):
    issuers = []

    def app_at(url):
        issuer = Issuer(url)
        issuers.append(issuer)
        auth = AuthSettings(
            issuer_url=url,
            resource_server_url=issuer.endpoint,
            validate_token_resource=True,
            required_scopes=["tools.read"],
            scopes_supported=SCOPES,
            client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=SCOPES),
            revocation_options=RevocationOptions(enabled=True),
        )
        server = MCPServer("bank", auth_server_provider=issuer, auth=auth, log_level="CRITICAL")

        @server.tool()
        def whoami() -> str:
            return f"holder of {get_access_token().token}"

        @server.tool()
        def pay() -> int:
            issuer.payments += 1
            return issuer.payments

        return server.streamable_http_app()

    with serving(app_at, certificate):
        yield issuers[0]
