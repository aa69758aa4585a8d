"""A store on a Valkey or Redis server, which replicas on several machines share."""

import math
from typing import Any

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

import stats_core as sc
from countlab.store.base import StoreError

PATIENCE_SECONDS = 2
MAX_CONNECTIONS = 16
PREFIX = "countlab:"

_COUNT = """
    local number = redis.call('INCR', KEYS[1])
    if number == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
    return number
"""
_ENTER = """
    redis.call('HSET', KEYS[1], ARGV[2], ARGV[3])
    redis.call('PEXPIRE', KEYS[1], ARGV[1])
"""
_ENROL = """
    local known = redis.call('HGET', KEYS[1], ARGV[2])
    if known then return tonumber(known) end
    local number = redis.call('HLEN', KEYS[1]) + 1
    if number > tonumber(ARGV[3]) then return false end
    redis.call('HSET', KEYS[1], ARGV[2], number)
    redis.call('PEXPIRE', KEYS[1], ARGV[1])
    return number
"""


class ValkeyStore:
    """A `Store` at a redis:// or rediss:// address. It connects when it is first used."""

    def __init__(self, url: str) -> None:
        try:
            pool = BlockingConnectionPool.from_url(
                url,
                decode_responses=True,
                max_connections=MAX_CONNECTIONS,
                timeout=PATIENCE_SECONDS,
                socket_timeout=PATIENCE_SECONDS,
                socket_connect_timeout=PATIENCE_SECONDS,
                retry=Retry(NoBackoff(), 0),  # a count must not be made twice
            )
        except ValueError:  # its text may quote a password
            raise sc.InputError(
                "store", "Write the store's address as redis://[:PASSWORD@]HOST[:PORT][/NUMBER]."
            ) from None
        self._server = Redis.from_pool(pool)

    async def get(self, *keys: str) -> list[str | None]:
        return list(await self._ask("MGET", *_named(keys))) if keys else []

    async def put(self, key: str, text: str, seconds: float, *, if_new: bool = False) -> bool:
        options = ["PX", _milliseconds(seconds), *["NX"] * if_new]
        return bool(await self._ask("SET", PREFIX + key, text, *options))

    async def delete(self, *keys: str) -> None:
        if keys:
            await self._ask("DEL", *_named(keys))

    async def count(self, key: str, seconds: float) -> int:
        return int(await self._run(_COUNT, key, seconds))

    async def table(self, key: str) -> dict[str, str]:
        return dict(await self._ask("HGETALL", PREFIX + key))

    async def enter(self, key: str, name: str, text: str, seconds: float) -> None:
        await self._run(_ENTER, key, seconds, name, text)

    async def enrol(self, key: str, name: str, seconds: float, *, most: int) -> int | None:
        return await self._run(_ENROL, key, seconds, name, most) or None

    async def close(self) -> None:
        await self._server.aclose()

    async def _run(self, script: str, key: str, seconds: float, *arguments: object) -> Any:
        return await self._ask("EVAL", script, 1, PREFIX + key, _milliseconds(seconds), *arguments)

    async def _ask(self, *command: object) -> Any:
        try:
            return await self._server.execute_command(*command)  # type: ignore[no-untyped-call]
        except (RedisError, OSError) as error:
            raise StoreError(str(error)) from error


def _named(keys: tuple[str, ...]) -> list[str]:
    return [PREFIX + key for key in keys]


def _milliseconds(seconds: float) -> int:
    return max(1, math.ceil(1000 * seconds))
