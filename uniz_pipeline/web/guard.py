"""Access control for the server, and the security headers that it sends to browsers."""

import base64
import hmac
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import Response
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from uniz_pipeline.errors import UniZError

MIN_TOKEN = 16
OPEN = "/health"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",  # an address may hold a user's id
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def check_exposure(host: str, token: str | None) -> None:
    make = "python -c 'import secrets; print(secrets.token_urlsafe())' makes one"
    if token is None and not is_loopback(host):
        raise UniZError(
            f"On {host or 'every address'}, others can reach the project's data, so it needs a "
            f"token. Set UNIZ_TOKEN; {make}."
        )
    if token is not None and len(token) < MIN_TOKEN:
        raise UniZError(f"A token has at least {MIN_TOKEN} characters; {make}.")


class AccessGuard:
    """Middleware that wants the token if there is one, and otherwise a loopback host name."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if self._token is None:
            # Any web page can point a name of its own at 127.0.0.1, and then read the answers.
            with suppress(ValueError):
                if is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname or ""):
                    return None
            detail = "Address this server as 127.0.0.1 or localhost, or give it a token."
            return JSONResponse({"detail": detail}, 400)
        offered = _offered(headers.get("authorization", ""))
        if scope["path"] == OPEN or hmac.compare_digest(offered, self._token.encode()):
            return None
        detail = "Send the token as `Authorization: Bearer`, or as the password in a browser."
        challenge = {"WWW-Authenticate": 'Basic realm="UniZ", charset="UTF-8"'}
        return JSONResponse({"detail": detail}, 401, challenge)


def _offered(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
