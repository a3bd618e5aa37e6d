"""The environment's proxies. The SDKs take HTTP ones, and fail to start if any other is named."""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from bakeoff.core import InputError
from bakeoff.models.providers.endpoint import is_local
from bakeoff.models.providers.params import Body


def client_settings(url: str) -> Body:
    """For an httpx client that calls this URL. Raises if it would have to use a proxy that it cannot."""
    proxies = {name: proxy for name, proxy in getproxies().items() if name in ("http", "https", "all")}
    if all(map(_is_http, proxies.values())):
        return {}
    parts = urlsplit(url)
    name = parts.scheme if parts.scheme in proxies else "all"
    if name not in proxies or is_local(url) or proxy_bypass(parts.netloc):
        return {"trust_env": False}
    if _is_http(proxies[name]):
        return {
            "trust_env": False,
            "proxy": proxies[name] if "://" in proxies[name] else f"http://{proxies[name]}",
        }
    raise InputError(
        f"{name.upper()}_PROXY names a {proxies[name].partition('://')[0]}:// proxy, and calls to models can "
        f"use only an HTTP one. Set {parts.scheme.upper()}_PROXY to an http:// proxy, or add "
        f"{parts.hostname} to NO_PROXY."
    )


def _is_http(proxy: str) -> bool:
    return "://" not in proxy or proxy.lower().startswith(("http://", "https://"))
