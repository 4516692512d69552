"""The `auth` section: how to get a token that expires."""

from typing import Any

from msgspec import Struct

from bench.scenario.types import PositiveSeconds, Section


class OAuth2(Section):
    """OAuth2's client credentials grant."""

    token_url: str  #: The token endpoint: absolute, or a path on the service's host.
    client_id: str  #: The client's id.
    client_secret: str  #: The client's secret.
    scope: str | None = None  #: The scopes to ask for, with spaces between them.
    params: dict[str, str] = {}  #: More fields of the form, such as `audience`.


class Login(Section):
    """An HTTP call whose JSON reply holds a token."""

    url: str  #: Absolute, or a path on the service's host.
    method: str = "POST"  #: The HTTP method.
    headers: dict[str, str] = {}  #: Headers to send.
    body: Any = None  #: A mapping is sent as JSON, or as a form if `Content-Type` says so.
    token: str = "access_token"  #: A selector for the token.
    expires_in: str | None = None  #: A selector for its seconds of life. Default: `expires_in`.


class Auth(Section):
    """One way to sign in. The token is sent as a bearer token, or wherever `{{token}}` stands."""

    oauth2: OAuth2 | None = None  #: Sign in with a client's id and secret.
    login: Login | None = None  #: Sign in with an HTTP call.
    command: tuple[str, ...] = ()  #: A program that prints a token, as a list of arguments.
    #: Renew at least this often. Default: at half of the token's life, or else every 5m.
    every: PositiveSeconds | None = None


class Token(Struct):
    """The token in use. It is changed in place, so that all who hold it see each renewal."""

    value: str = ""
    failure: str | None = None  # why it could not be renewed in time
