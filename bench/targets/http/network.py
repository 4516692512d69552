"""A scenario's `tls`, `proxy` and URLs, checked and ready to use."""

import ssl

from yarl import URL

from bench.errors import BadSetting
from bench.scenario.target import Network, Tls


def check_network(url: str, network: Network, section: str) -> None:
    """Raises BadSetting for an address, a proxy or a certificate that cannot be used."""
    proxy_for(http_url(url, f"{section}.url"), network.proxy, section)
    if network.tls:
        tls_context(network.tls, section)


def tls_context(tls: Tls | None, section: str) -> ssl.SSLContext:
    """Trusts the system's authorities, and those in `tls.ca`."""
    tls, context = tls or Tls(), ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    # From Python 3.13 this is on, and refuses the authorities that `openssl req -x509` makes.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if not tls.verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if tls.key and not tls.cert:
        raise BadSetting(f"{section}.tls.key", "needs `cert` beside it.")
    key = f"{section}.tls.ca"
    try:
        if tls.ca:
            context.load_verify_locations(tls.ca)
        key = f"{section}.tls.cert"
        if tls.cert:
            context.load_cert_chain(tls.cert, tls.key, password="")  # never prompt for one
    except OSError as error:
        raise BadSetting(
            key, f"cannot be loaded ({error}). Give an unencrypted PEM file."
        ) from None
    return context


def proxy_for(url: URL, proxy: str | None, section: str) -> URL | None:
    if proxy == "env":
        from urllib.request import getproxies, proxy_bypass

        bypassed = proxy_bypass(url.host_port_subcomponent or "")
        proxy = None if bypassed else getproxies().get(url.scheme)
    if not proxy:
        return None
    return http_url(proxy if "://" in proxy else f"http://{proxy}", f"{section}.proxy")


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
