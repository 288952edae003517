"""A cache of arrays on disk, one file to an entry.

An entry appears by an atomic rename and carries a checksum, so runs can share the cache without locks, and
a damaged entry is only a miss. A cache that cannot be written slows a run down and does not stop it.
"""

import hashlib
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from safetensors.numpy import load, save

from pixlogit.support.arrays import Arrays
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import atomic
from pixlogit.support.progress import log

_SHARDS = 256
_DEFAULT_MEGABYTES = 2000
_warned: set[Path] = set()


class Cache:
    def __init__(self) -> None:
        self._folder = Path(os.environ.get("PIXLOGIT_CACHE") or user_cache_path("pixlogit")) / "vectors"
        limit = os.environ.get("PIXLOGIT_CACHE_MB") or str(_DEFAULT_MEGABYTES)
        if not limit.isdecimal():
            raise PixlogitError(f"PIXLOGIT_CACHE_MB is '{limit}'. Set it to a whole number of megabytes.")
        self._shard_bytes = int(limit) * 1_000_000 // _SHARDS

    def _path(self, key: str) -> Path:
        name = hashlib.sha256(key.encode()).hexdigest()[:40]
        return self._folder / name[:2] / f"{name}.entry"

    def get(self, key: str) -> Arrays | None:
        path = self._path(key)
        try:
            data = path.read_bytes()
        except OSError:
            return None
        if data[:4] != _checksum(key, data[4:]):
            return None
        with suppress(OSError):
            os.utime(path)  # the entries that were used longest ago are the first to go
        return load(data[4:])

    def through(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        if (entry := self.get(key)) is None:
            self.put(key, entry := compute())
        return entry

    def put(self, key: str, entry: Arrays) -> None:
        path = self._path(key)
        data = save({name: np.ascontiguousarray(array) for name, array in entry.items()})
        if len(data) > self._shard_bytes / 2:  # it would push out all the others
            return
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic(path, durable=False) as file:
                file.write(_checksum(key, data) + data)
            self._trim(path.parent)
        except (OSError, PixlogitError):
            if self._folder not in _warned:
                _warned.add(self._folder)
                log.warning(f"Cannot write to the cache in {self._folder}. Set PIXLOGIT_CACHE to move it.")

    def _trim(self, shard: Path) -> None:
        """Keys spread evenly over the shards, so keeping each under its share keeps the whole under the limit."""
        files = []
        for file in os.scandir(shard):
            with suppress(FileNotFoundError):  # another run trimmed it first
                if file.name.endswith((".entry", ".partial")):
                    files.append((file.stat().st_mtime_ns, file.stat().st_size, file.path))
        excess = sum(size for _, size, _ in files) - self._shard_bytes
        for _, size, path in sorted(files):
            if excess <= 0:
                break
            Path(path).unlink(missing_ok=True)
            excess -= size


def _checksum(key: str, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(key.encode())).to_bytes(4, "little")
