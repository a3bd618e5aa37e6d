"""The text `provider:name@base-url`, taken apart."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from bakeoff.core import InputError

_URL_START = re.compile(r"@(?=https?://)", re.IGNORECASE)
_FORGOTTEN_SCHEME = re.compile(
    r"@(localhost\b|https?:|\d+(\.\d+){3}|[a-z][\w.-]*:\d{2,5}(/|$))", re.IGNORECASE
)
_USER_INFO = re.compile(r"(?<=://).*@")
SECRET_PARAMETER = re.compile(
    r"(?<=[?&])(?:[\w-]*(?:key|token|secret|password)|sig|code|auth)=([^&]*)&?", re.I
)


def without_credentials(text: str) -> str:
    """The text less any user name, password or key in its URL."""
    return SECRET_PARAMETER.sub("", _USER_INFO.sub("", text)).rstrip("?&")


def check_url(url: str, source: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"\s", url) or "@" in parts.path + parts.fragment:
        raise InputError(
            f"{source}: '{without_credentials(url)}' is not a valid base URL. Write it as "
            "http(s)://host[:port][/path], and percent-encode any password."
        )
    return url


@dataclass(frozen=True, slots=True)
class Address:
    provider: str
    model: str
    url: str | None = field(default=None, repr=False)
    """As written, so it may hold credentials."""

    @classmethod
    def parse(cls, text: str) -> "Address":
        provider, _, rest = text.partition(":")
        model, *url = (part.strip() for part in _URL_START.split(rest, maxsplit=1))
        address = cls(provider.lower(), model, url[0] if url else None)
        if not model:
            raise InputError(f"'{address}' has no model name. Write {address.provider}:NAME.")
        if _FORGOTTEN_SCHEME.search(model):
            # Taken as a name, this would send the user's text to the provider's own service.
            raise InputError(
                f"The base URL after '{address.provider}:{model.partition('@')[0]}@' must start with "
                "http:// or https://."
            )
        if address.url:
            check_url(address.url, f"{address.provider}:{model}")
        return address

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}" + (f"@{without_credentials(self.url)}" if self.url else "")
