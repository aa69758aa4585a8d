"""The little that server processes must share: rooms and logins. Everything in it expires."""

from pathlib import Path

import stats_core as sc
from countlab.store.base import Store, StoreError
from countlab.store.embedded import EmbeddedStore

__all__ = ["Store", "StoreError", "open_store"]

_SCHEMES = {"redis": "redis", "rediss": "rediss", "valkey": "redis", "valkeys": "rediss"}


def open_store(address: str = "") -> Store:
    """Return the store at `address`. Call this before forking, and use it only afterwards.

    The address is a Valkey or Redis server's URL, or the path of a file. Without one, the store
    ends with this program.
    """
    scheme, is_url, rest = address.partition("://")
    if not is_url:
        return EmbeddedStore(Path(address).expanduser().absolute() if address else None)
    if scheme not in _SCHEMES:
        raise sc.InputError(
            "store", f"The store must be a file or a redis:// address, not {scheme}://."
        )
    from countlab.store.valkey import ValkeyStore  # its library takes 0.1 s to import

    return ValkeyStore(f"{_SCHEMES[scheme]}://{rest}")
