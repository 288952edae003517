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

_SHARDS = 16
_DEFAULT_MEGABYTES = 10_000
_SLACK = 0.01  # of a shard: how much is written between two looks at its size, on average
_SMALL = ".entry"
_LARGE = ".tokens"
_warned: set[Path] = set()


class Cache:
    def __init__(self) -> None:
        self._folder = Path(os.environ.get("PIXLOGIT_CACHE") or user_cache_path("pixlogit")) / "photos"
        limit = os.environ.get("PIXLOGIT_CACHE_MB") or str(_DEFAULT_MEGABYTES)
        if not limit.isdecimal():
            raise PixlogitError(f"PIXLOGIT_CACHE_MB is '{limit}'. Set it to a whole number of megabytes.")
        self._shard_bytes = int(limit) * 1_000_000 // _SHARDS

    def _path(self, key: str, large: bool) -> Path:
        name = hashlib.sha256(key.encode()).hexdigest()[:40]
        return self._folder / name[0] / f"{name}{_LARGE if large else _SMALL}"

    def has(self, key: str, large: bool = False) -> bool:
        return os.path.exists(self._path(key, large))  # noqa: PTH110 (unlike Path.exists, it never raises)

    def get(self, key: str, large: bool = False) -> Arrays | None:
        path = self._path(key, large)
        try:
            data = path.read_bytes()
        except OSError:
            return None
        if data[:4] != _checksum(key, memoryview(data)[4:]):
            return None
        with suppress(OSError):
            os.utime(path)  # the entries that were used longest ago are the first to go
        return load(data[4:])

    def get_or_compute(self, key: str, compute: Callable[[], Arrays], large: bool = False) -> Arrays:
        entry = self.get(key, large)
        if entry is None:
            entry = compute()
            self.put(key, entry, large)
        return entry

    def put(self, key: str, entry: Arrays, large: bool = False) -> None:
        """Large entries are the first to go."""
        path = self._path(key, large)
        data = save({name: np.ascontiguousarray(array) for name, array in entry.items()})
        if len(data) > self._shard_bytes / 2:  # it would push out all the others
            return
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic(path, durable=False) as file:
                file.write(_checksum(key, data) + data)
            if int(path.name[1:9], 16) / 16**8 < len(data) / (_SLACK * self._shard_bytes):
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
                if file.name.endswith((_SMALL, _LARGE, ".partial")):
                    files.append(
                        (not file.name.endswith(_LARGE), file.stat().st_mtime_ns, file.stat().st_size, file.path)
                    )
        excess = sum(size for *_, size, _ in files) - self._shard_bytes * (1 - 8 * _SLACK)
        for *_, size, path in sorted(files):
            if excess <= 0:
                break
            Path(path).unlink(missing_ok=True)
            excess -= size


def _checksum(key: str, data: bytes | memoryview) -> bytes:
    return zlib.crc32(data, zlib.crc32(key.encode())).to_bytes(4, "little")
