"""Where a model is served and with which key, from its name, the environment and `.env`."""

import base64
import ipaddress
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from dotenv import dotenv_values

from bakeoff.core import InputError
from bakeoff.models.spec import SECRET_PARAMETER, ModelSpec, check_url, without_credentials

# Some servers quote a key with its middle starred out.
_KEY_SHAPE = r"\b(?:sk-|gsk_|AIza|ya29\.)[\w*.-]{8,}[\w*]"
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_CREDENTIAL = re.compile(r"auth|key|token|secret|passw|cookie|signature|credential|jwt|session", re.I)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def setting(*names: str) -> str | None:
    """The first of these variables that is set: in the environment, or else in `.env`."""
    for name in names:
        if value := os.environ.get(name, "").strip():
            return value
    try:
        saved = dotenv_values(Path(".env"), encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        reason = "save it as UTF-8" if isinstance(error, UnicodeError) else error.strerror
        raise InputError(f"Cannot read {Path('.env').absolute()}: {reason}.") from None
    return next((value for name in names if (value := (saved.get(name) or "").strip())), None)


def expand(text: str, owner: str) -> tuple[str, list[str]]:
    """The text with each `${NAME}` filled in, and the values used, which may be secrets."""
    values: list[str] = []

    def fill(match: re.Match[str]) -> str:
        if (value := setting(match[1])) is None:
            raise InputError(f"{owner} needs {match[1]}. Set it in the environment, or in a .env file.")
        values.append(value)
        return value

    return _VARIABLE.sub(fill, text), values


def scrub(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        # A placeholder key such as "x" must not eat letters out of words.
        pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)"
        text = re.sub(pattern, "[hidden]", text)
    return re.sub(_KEY_SHAPE, "[hidden]", text)


@dataclass(frozen=True, slots=True)
class Service:
    """What is fixed about a provider."""

    url: str | None
    key_variables: tuple[str, ...]
    url_variable: str | None = None
    self_hosted: bool = False
    """The user's own server: it costs nothing, needs no key, and gets its key wherever it is."""
    needs_key: bool = True
    key_header: str = "authorization"
    domains: tuple[str, ...] = ()
    """Where else the provider itself serves."""

    def owns(self, url: str) -> bool:
        host = urlsplit(url).hostname or ""
        domains = (*self.domains, urlsplit(self.url or "").hostname)
        return any(f".{host}".endswith(f".{domain}") for domain in domains if domain)


@dataclass(frozen=True, slots=True, repr=False)
class Endpoint:
    url: str
    """No credentials, no query and no final slash."""
    identity: str
    query: dict[str, str] = field(default_factory=dict)
    key: str | None = None
    basic_auth: str | None = None
    """The Authorization header for a user name and password in the URL."""
    secrets: tuple[str, ...] = ()
    key_advice: str = ""
    """What to tell the user when the server refuses the credentials."""
    headers: dict[str, str] = field(default_factory=dict)
    """The user's own, filled in. Their names are in lower case."""
    keyed_headers: dict[str, str] = field(default_factory=dict)
    """The same for a call's key, where a credential stands only as the name of its variable."""

    @property
    def auth_headers(self) -> dict[str, str]:
        value = self.basic_auth or (self.key and f"Bearer {self.key}")
        return {"authorization": value} if value else {}

    def scrub(self, text: str) -> str:
        return scrub(text, self.secrets)


def locate(spec: ModelSpec, service: Service, default_url: str | None = None) -> Endpoint:
    """`default_url` stands in for the service's own where a provider works it out from settings."""
    configured = setting(service.url_variable) if service.url_variable and not spec.url else None
    url = spec.url or configured or default_url or service.url
    if not url:
        raise InputError(
            f"{spec} needs its endpoint: set {service.url_variable} in the environment or in .env, "
            f"or write {spec}@https://HOST."
        )
    parts = urlsplit(check_url(url, service.url_variable or str(spec)))
    headers, keyed_headers, hidden = _headers(spec)
    key, advice = None, f"Check the header {service.key_header}."
    if service.key_header not in headers and parts.username is None:
        key, advice = _key(spec, service, required=service.needs_key and not (spec.url or configured))
    secrets = [key, *SECRET_PARAMETER.findall(url), *hidden]
    basic_auth = None
    if parts.username is not None:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        token = base64.b64encode(login.encode()).decode()
        secrets += [token, parts.password or parts.username]
        basic_auth, advice = f"Basic {token}", "Check the user name and password in the URL."
    plain = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    return Endpoint(
        url=plain,
        identity=without_credentials(f"{plain}?{parts.query}"),
        query=dict(parse_qsl(parts.query)),
        key=key,
        basic_auth=basic_auth,
        secrets=tuple({form for secret in secrets if secret for form in (secret, unquote(secret))}),
        key_advice=advice,
        headers=headers,
        keyed_headers=keyed_headers,
    )


def _headers(spec: ModelSpec) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """As sent, as they stand in a call's key, and the secrets in them."""
    sent, keyed, secrets = {}, {}, []
    for name, written in spec.headers.items():
        value, values = expand(written, f"The header {name} of {spec}")
        if not _HEADER_NAME.fullmatch(name) or not re.fullmatch(r"[ -~\t]*", value):
            raise InputError(f"The header {name!r} of {spec} holds a character that a header cannot carry.")
        variables = " ".join(_VARIABLE.findall(written))
        sent[name.lower()] = keyed[name.lower()] = value.strip()
        secrets += values
        if _CREDENTIAL.search(f"{name} {variables}"):  # a new key must not mean paying again
            keyed[name.lower()] = variables
            secrets += [value, *value.split()[-1:]]
    return sent, keyed, secrets


def _key(spec: ModelSpec, service: Service, required: bool) -> tuple[str | None, str]:
    names = (spec.api_key_env,) if spec.api_key_env else service.key_variables
    if spec.api_key_env and (
        not spec.api_key_env.isidentifier() or re.match(_KEY_SHAPE, spec.api_key_env)
    ):  # it may be the key itself, so it is not shown
        raise InputError(f"{spec}: api_key_env takes the name of the variable that holds the key.")
    variables = " or ".join(names)
    key = setting(*names)
    if key is None:
        advice = f"Set {variables} in the environment, or in a .env file in this folder."
        if required or spec.api_key_env:
            raise InputError(f"{spec} needs a key. {advice}")
        return None, advice
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError(f"{variables} holds a space, a line break or a non-ASCII character. Paste it again.")
    if spec.url and not (service.self_hosted or spec.api_key_env):
        if is_exposed(spec.url):
            return None, (
                f"{variables} is not sent over plain http to another machine. Use https, or name the "
                "variable as this model's api_key_env in bakeoff.toml."
            )
        if not service.owns(spec.url):
            say_where_it_goes(variables, spec.url)
    return key, f"Check {variables}; the environment wins over .env."


def say_where_it_goes(credential: str, url: str) -> None:
    _say_once(credential, urlsplit(url).netloc)


@cache
def _say_once(variables: str, host: str) -> None:
    with suppress(OSError):
        print(
            f"Note: {variables} is sent to {host}. To send it another key, name the model in bakeoff.toml "
            "and set its api_key_env.",
            file=sys.stderr,
        )


def is_exposed(url: str) -> bool:
    """Whether what is sent to this URL leaves the machine unencrypted."""
    return urlsplit(url).scheme != "https" and not is_local(url)


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
