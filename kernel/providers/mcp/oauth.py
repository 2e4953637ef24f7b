"""OAuth on the SDK's client: the host's policy, where the tokens are kept, and signing in."""

import os
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import Future
from hashlib import sha256
from pathlib import Path
from typing import Any

import httpx2
from mcp.client import oauth as sdk

from ptclisp.codec import encode
from ptclisp.engine import LoopThread

from ...errors import KernelError
from .exchange import Unanswered

_ERRORS = {
    "unauthorized": "authorization_required",
    "authorization_unavailable": "authorization_unavailable",
    "authorization_rejected": "authorization_rejected",
}


class OAuth:
    """One sign-in to one server. Only `authorize` ever asks a person."""

    def __init__(self, transport: Mapping[str, Any], credentials: Mapping[str, str]) -> None:
        self._endpoint = transport["endpoint"]
        self._policy = transport["oauth"]
        self._credentials = credentials
        self._plain = transport.get("allow_insecure_loopback", False)
        # Tokens that were granted under one policy are not used under another.
        name = sha256(encode([self._endpoint, self._policy])).hexdigest()[:32]
        state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
        self.directory = Path(state, "ptclisp", "oauth", name)

    def stored(self) -> httpx2.Auth | None:
        """What sends and refreshes the tokens. None before a first sign-in, so that no file is made."""
        return self._auth() if self.directory.is_dir() else None

    def authorize(self, alias: str) -> None:
        """Sign in through the browser, and keep the tokens."""
        try:
            _wait(sdk.authorize_in_browser(self._auth()))
        except sdk.OAuthError as error:
            raise refusal(alias, oauth_failure(error)) from None

    def sign_out(self, alias: str) -> None:
        """Forget the tokens, and have their issuer revoke them if it can."""
        try:
            if self.directory.is_dir():
                _wait(self._auth().delete_tokens())
        except sdk.OAuthError as error:
            raise refusal(alias, oauth_failure(error)) from None

    def _auth(self) -> sdk.UserAuth:
        try:
            settings = self._settings()
        except ValueError as error:
            raise KernelError("host_invalid", f'The "oauth" settings are refused: {error}.') from None
        app = sdk.OAuthApp(
            "ptclisp",
            store=sdk.FileOAuthStore(self.directory, encryption_key=None),
            server_settings={self._endpoint: settings},
            steps=_Policy(self._policy),
            http_client_factory=self._http_client,
        )
        return app.auth(self._endpoint, user_id="local")

    def _settings(self) -> sdk.ServerSettings:
        policy = self._policy
        client = policy.get("client", {})
        registered = None
        if "client_id" in client:
            binding = client.get("client_secret_binding")
            registered = sdk.RegisteredClient(
                issuer=policy["issuer"],
                client_id=client["client_id"],
                client_secret=binding and self._credentials[binding],
                token_endpoint_auth_method=client.get("token_endpoint_auth_method"),
            )
        redirect_uri = None
        if redirect := client.get("loopback_redirect"):
            host = "[::1]" if redirect["host"] == "::1" else redirect["host"]
            redirect_uri = f"http://{host}:{int(redirect.get('port', 0))}{redirect['path']}"
        return sdk.ServerSettings(
            client=registered,
            issuer=policy.get("issuer"),
            resource=policy.get("resource"),
            scopes=policy.get("default_scopes"),
            redirect_uri=redirect_uri,
            # With one issuer pinned, a code cannot be mistaken for another issuer's.
            allow_fixed_redirect_uri=redirect_uri is not None and "issuer" in policy,
        )

    def _http_client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(trust_env=not self._plain, event_hooks={"request": [self._check_origin]})

    async def _check_origin(self, request: httpx2.Request) -> None:
        if "network" not in self._policy:
            return
        network = self._policy["network"]
        allowed = [self._endpoint, self._policy.get("issuer", self._endpoint)]
        allowed += network.get("additional_origins", [])
        allowed += network.get("private_network_origins", [])
        origin = _origin(request.url)
        if origin not in [_origin(httpx2.URL(url)) for url in allowed]:
            raise sdk.OAuthError(f"{origin} is not in oauth.network.additional_origins")


class _Policy(sdk.OAuthSteps):
    """Neither the server nor the issuer can widen what the host allows."""

    def __init__(self, policy: Mapping[str, Any]) -> None:
        self._ceiling: Sequence[str] | None = policy.get("scope_ceiling")
        grants = policy.get("client", {}).get("grant_types", ["refresh_token"])
        self._refreshes = policy.get("refresh_access") != "none" and "refresh_token" in grants

    async def select_scopes(self, ctx: sdk.StepContext, discovery: sdk.Discovery, /) -> list[str]:
        scopes = await super().select_scopes(ctx, discovery)
        if scopes and "offline_access" in discovery.authorization_server.scopes_supported:
            scopes.append("offline_access")
        if not self._refreshes:
            scopes = [scope for scope in scopes if scope != "offline_access"]
        return [scope for scope in dict.fromkeys(scopes) if self._allows(scope)]

    async def finish_authorization(
        self,
        ctx: sdk.StepContext,
        pending: sdk.PendingAuthorization,
        callback_url: str,
        /,
        **params: str | None,
    ) -> sdk.Tokens:
        tokens = await super().finish_authorization(ctx, pending, callback_url, **params)
        if not all(map(self._allows, tokens.scopes)):
            raise sdk.AuthorizationFailedError("The issuer granted scopes outside oauth.scope_ceiling")
        return tokens if self._refreshes else tokens.model_copy(update={"refresh_token": None})

    def _allows(self, scope: str) -> bool:
        return self._ceiling is None or scope in self._ceiling


def oauth_failure(error: sdk.OAuthError) -> Unanswered:
    if isinstance(error, sdk.AuthorizationRequiredError):
        if error.reason == "insufficient_scope":
            return Unanswered("unauthorized", "needs more scopes. Add them to oauth.default_scopes")
        return sign_in_needed()
    if isinstance(error, sdk.OAuthUnavailableError):
        return Unanswered("authorization_unavailable", f"cannot be authorized for now: {error}")
    if isinstance(error, sdk.PreRegistrationRequiredError):
        problem = "takes only registered clients. Register one, and give it as oauth.issuer and oauth.client"
        return Unanswered("authorization_rejected", problem)
    return Unanswered("authorization_rejected", f"was not authorized: {error}")


def sign_in_needed() -> Unanswered:
    return Unanswered("unauthorized", "needs you to sign in")


def refusal(alias: str, failure: Unanswered) -> KernelError:
    return KernelError(_ERRORS[failure.cause], failure.sentence(alias))


def _origin(url: httpx2.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _wait(work: Coroutine[Any, Any, Any]) -> None:
    """On a thread of its own, since the caller's may be running a loop. Ctrl-C need not wait for it."""
    done: Future[Any] = Future()

    async def attempt() -> None:
        try:
            done.set_result(await work)
        except Exception as error:
            done.set_exception(error)

    LoopThread(attempt, "ptc-oauth").start()
    done.result()
