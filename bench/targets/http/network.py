"""How a target is reached: its TLS settings and its proxy."""

import ssl

from yarl import URL

from bench.errors import BadSetting
from bench.scenario.target import Tls


def tls_context(tls: Tls | None) -> ssl.SSLContext | bool:
    if tls is None:
        return True  # aiohttp's own, which trusts the system's authorities
    context = ssl.create_default_context()
    if not tls.verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if tls.key and not tls.cert:
        raise BadSetting("target.tls.key", "needs `cert` beside it.")
    key = "target.tls.ca"
    try:
        if tls.ca:
            context.load_verify_locations(tls.ca)
        key = "target.tls.cert"
        if tls.cert:
            context.load_cert_chain(tls.cert, tls.key, password="")  # never prompt for one
    except OSError as error:
        raise BadSetting(
            key, f"cannot be loaded ({error}). Give an unencrypted PEM file."
        ) from None
    return context


def proxy_for(url: URL, proxy: str | None) -> URL | None:
    if proxy == "env":
        from urllib.request import getproxies, proxy_bypass

        bypassed = proxy_bypass(url.host_port_subcomponent or "")
        proxy = None if bypassed else getproxies().get(url.scheme)
    if not proxy:
        return None
    return http_url(proxy if "://" in proxy else f"http://{proxy}", "target.proxy")


def http_url(text: str, key: str) -> URL:
    """The message never repeats the text, which may hold a credential."""
    try:
        url = URL(text)
        if url.scheme in ("http", "https") and url.host and url.port and " " not in url.host:
            url.host.encode("idna")
            return url
    except ValueError:
        pass
    raise BadSetting(key, "must be a full http:// or https:// URL, like http://127.0.0.1:8000/v1.")
