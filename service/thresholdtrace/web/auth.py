"""Access control: bearer tokens and CORS."""

import hashlib
import hmac
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from flask import Response, request

from thresholdtrace.web.errors import HttpError

_CHALLENGE = 'Bearer realm="thresholdtrace"'
_PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Encoding, Content-Type, X-Request-ID",
    "Access-Control-Max-Age": "600",
}


class TokenAuthenticator:
    def __init__(self, tokens: Iterable[bytes]) -> None:
        self._digests = [hashlib.sha256(token).digest() for token in tokens]

    def require_token(self, environ: Mapping[str, Any]) -> None:
        """Raise a 401 error unless `environ` has a valid token or no tokens are configured."""
        if not self._digests:
            return
        scheme, _, token = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        # Every digest is compared, so timing reveals neither a token's content nor its length.
        request_digest = hashlib.sha256(token.strip().encode("latin-1")).digest()
        matches = [hmac.compare_digest(request_digest, digest) for digest in self._digests]
        has_token = scheme.lower() == "bearer" and token.strip()
        if not (has_token and any(matches)):
            challenge = f'{_CHALLENGE}, error="invalid_token"' if has_token else _CHALLENGE
            message = "Send one of the service's tokens, as Authorization: Bearer TOKEN."
            raise HttpError(401, message, headers={"WWW-Authenticate": challenge})


def add_cors_headers(allowed_origins: Collection[str], response: Response) -> Response:
    """Allow pages at `allowed_origins` to read `response`, even if it is an error."""
    response.vary.add("Origin")
    origin = "*" if "*" in allowed_origins else request.origin
    if origin and origin in allowed_origins:
        response.access_control_allow_origin = origin
        response.headers["Access-Control-Expose-Headers"] = (
            "Retry-After, WWW-Authenticate, X-Request-ID"
        )
        if request.method == "OPTIONS":
            response.headers.update(_PREFLIGHT_HEADERS)
    return response
