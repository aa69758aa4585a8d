"""Which pages may talk to this server."""

import ipaddress
from urllib.parse import urlsplit

import stats_core as sc
from countlab.server.settings import Settings, flag, is_loopback, variable

_Host = tuple[str, int | None]


def _host_of(address: str) -> _Host | None:
    """The host and port of an origin or a Host header. A default port counts as none."""
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        port = None if parts.port in (80, 443) else parts.port
    except ValueError:
        return None
    return (parts.hostname, port) if parts.hostname else None


def _is_numeric(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _mend(address: str) -> str:
    name, host = "allow_origin", address.rpartition("//")[2]
    return (
        f"If that address is yours, start countlab with {flag(name)} {host} "
        f"or set {variable(name)}={host}."
    )


class Origins:
    """Each check returns why a request is refused, with the mend, or None if it is welcome."""

    def __init__(self, settings: Settings) -> None:
        self._private = is_loopback(settings.address)
        self._allowed: set[_Host] = set()
        for address in settings.allow_origin:
            found = _host_of(address)
            if found is None or "*" in address:
                raise sc.InputError(
                    "allow_origin",
                    f"An allowed origin is one host, such as stats.example.org or lab:8080; "
                    f"got {address!r}.",
                )
            self._allowed.add(found)

    def refuse_host(self, host: str) -> str | None:
        """Another site can point its own name at 127.0.0.1, and so pass for the same origin."""
        name, _ = _host_of(host) or ("", None)
        known = is_loopback(name) or _is_numeric(name) or name in dict(self._allowed)
        if known or not self._private:
            return None
        return f"This server is private to its machine, and was addressed as {host}. {_mend(host)}"

    def refuse_origin(self, origin: str, host: str) -> str | None:
        """A websocket must come from a page that was served under the same host and port."""
        found = _host_of(origin)
        if found is not None and (found == _host_of(host) or found in self._allowed):
            return None
        return (
            f"A page from {origin} may not connect to this server, which was addressed as {host}. "
            f"{_mend(origin)} A proxy can instead pass on the browser's Host header."
        )
