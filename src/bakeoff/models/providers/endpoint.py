"""Where a model is served and with which key, from its name, the environment and `.env`."""

import base64
import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from dotenv import dotenv_values

from bakeoff.core import InputError
from bakeoff.models.spec import SECRET_PARAMETER, ModelSpec, check_url, without_credentials

# Some servers quote a key with its middle starred out.
_KEY_SHAPE = r"\b(?:sk-|gsk_|AIza|ya29\.)[\w*.-]{8,}[\w*]"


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


@dataclass(frozen=True, slots=True)
class Service:
    """What is fixed about a provider."""

    url: str | None
    key_variables: tuple[str, ...]
    url_variable: str | None = None
    self_hosted: bool = False
    """The user's own server: it costs nothing, needs no key, and gets its key wherever it is."""
    needs_key: bool = True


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

    @property
    def auth_headers(self) -> dict[str, str]:
        value = self.basic_auth or (self.key and f"Bearer {self.key}")
        return {"Authorization": value} if value else {}

    def scrub(self, text: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            # A placeholder key such as "x" must not eat letters out of words.
            pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)"
            text = re.sub(pattern, "[hidden]", text)
        return re.sub(_KEY_SHAPE, "[hidden]", text)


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
    key, advice = _key(spec, service, required=service.needs_key and not (spec.url or configured))
    secrets = [key, *SECRET_PARAMETER.findall(url)]
    basic_auth = None
    if parts.username is not None:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        token = base64.b64encode(login.encode()).decode()
        secrets += [token, parts.password or parts.username]
        key, basic_auth, advice = None, f"Basic {token}", "Check the user name and password in the URL."
    plain = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    return Endpoint(
        url=plain,
        identity=without_credentials(f"{plain}?{parts.query}"),
        query=dict(parse_qsl(parts.query)),
        key=key,
        basic_auth=basic_auth,
        secrets=tuple({form for secret in secrets if secret for form in (secret, unquote(secret))}),
        key_advice=advice,
    )


def _key(spec: ModelSpec, service: Service, required: bool) -> tuple[str | None, str]:
    variables = " or ".join(service.key_variables)
    key = setting(*service.key_variables)
    if key is None:
        advice = f"Set {variables} in the environment, or in a .env file in this folder."
        if required:
            raise InputError(f"{spec} needs a key. {advice}")
        return None, advice
    if not service.self_hosted and spec.url and is_exposed(spec.url):
        other_way = f", or drop the @URL and set {service.url_variable}" if service.url_variable else ""
        return None, f"{variables} is not sent over plain http to another machine. Use https{other_way}."
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError(f"{variables} holds a space, a line break or a non-ASCII character. Paste it again.")
    return key, f"Check {variables}; the environment wins over .env."


def is_exposed(url: str) -> bool:
    """Whether what is sent to this URL leaves the machine unencrypted."""
    parts = urlsplit(url)
    if parts.scheme == "https" or parts.hostname == "localhost":
        return False
    try:
        return not ipaddress.ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return True
