"""The proxy that the environment names for a server.

aiohttp's own `trust_env` would look it up for every request, and send ~/.netrc's passwords too.
"""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from ppcv.core.model.errors import InputError


def proxy_for(url: str) -> str | None:
    server, proxies = urlsplit(url), getproxies()
    scheme = server.scheme if proxies.get(server.scheme) else "all"
    proxy = proxies.get(scheme)
    hosts = {server.netloc, server.hostname or ""}
    # urllib knows "*" only when it stands alone, and no entry with a scheme.
    entries = {entry.strip() for entry in proxies.get("no", "").split(",")}
    is_listed = entries & {"*", *(f"{server.scheme}://{host}" for host in hosts)}
    if not proxy or is_listed or any(map(proxy_bypass, hosts)):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not _is_http_url(proxy):
        # Its value may hold a password.
        raise InputError(
            f"{scheme.upper()}_PROXY is not an HTTP proxy's URL, such as http://proxy:3128. "
            f"Correct it, or add {server.hostname} to NO_PROXY."
        )
    return proxy


def _is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        host = (url.hostname or "").encode("idna")
        return url.scheme in ("http", "https") and bool(host) and url.port != 0
    except ValueError:
        return False
