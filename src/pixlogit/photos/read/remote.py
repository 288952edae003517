"""Photos and folders behind a URL. Whatever goes wrong is `Unreadable`, and so costs one row."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from pixlogit.photos.read.formats import HEAD_BYTES, check_bytes, check_head
from pixlogit.support.errors import PixlogitError, Unreadable, import_extra

T = TypeVar("T")

_PAUSES = (0.5, 1.0, 2.0)  # seconds before each further try
_MAX_PAUSE = 30
_SILENT_SECONDS = 30
_PASSING_FAULTS = {408, 425, 429, 500, 502, 503, 504}
_CHUNK = 1 << 22


def _is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _once(url: str, work: Callable[[Any, str], T]) -> T:
    fsspec = import_extra("fsspec", "cluster")
    options: dict[str, Any] = {"use_listings_cache": False}  # or a photo that was added since would be missed
    if _is_web(url):
        options["timeout"] = import_extra("aiohttp", "cluster").ClientTimeout(None, None, *[_SILENT_SECONDS] * 2)
    try:
        return work(*fsspec.url_to_fs(url, **options))
    except Exception as error:
        if type(error).__name__ != "NoCredentialsError":
            raise
    try:
        return work(*fsspec.url_to_fs(url, anon=True, **options))
    except PermissionError as error:
        raise PermissionError("it is not public, and no credentials were found, such as AWS_ACCESS_KEY_ID") from error


def _ask(url: str, work: Callable[[Any, str], T]) -> T:
    """`work` is given the store and the path. S3's client makes further tries of its own."""
    pauses = iter(_PAUSES)
    while True:
        try:
            return _once(url, work)
        except PixlogitError:
            raise
        except FileNotFoundError as error:
            raise Unreadable("no such file") from error
        except Exception as error:  # each storage back end has errors of its own
            status = getattr(error, "status", None)
            dropped = type(error).__name__ in ("ServerDisconnectedError", "ClientPayloadError", "ClientOSError")
            pause = next(pauses, None)
            if pause is None or not (dropped or status in _PASSING_FAULTS):
                cause = f"the server answers {status}" if status else str(error) or type(error).__name__
                raise Unreadable(f"cannot be fetched: {cause}") from error
            asked = (getattr(error, "headers", None) or {}).get("Retry-After", "")
            time.sleep(min(int(asked), _MAX_PAUSE) if asked.isdecimal() else pause)


def fetch(url: str, only_a_photo: bool = True) -> bytes:
    def read(store: Any, path: str) -> bytes:
        # Given a size, fsspec sends one plain request, and needs neither HEAD nor a length nor ranges of the server.
        with store.open(path, "rb", **({"block_size": 0, "size": 1} if _is_web(url) else {})) as file:
            check_bytes(file.size or 0)
            data = bytearray()
            checked = not only_a_photo
            while chunk := file.read(_CHUNK):
                data += chunk
                check_bytes(len(data))
                if not checked and len(data) >= HEAD_BYTES:
                    check_head(bytes(data[:HEAD_BYTES]))
                    checked = True
        if not checked:
            check_head(bytes(data))
        return bytes(data)

    return _ask(url, read)


def is_folder(url: str) -> bool:
    def look(store: Any, path: str) -> bool:
        # On the web, only a closing slash tells a folder's page from a photo without fetching it.
        return (not _is_web(url) or url.endswith("/") or _is_page(store, path)) and bool(store.isdir(path))

    try:
        return _ask(url, look)
    except Unreadable:
        return False


def _is_page(store: Any, path: str) -> bool:
    return store.info(path).get("mimetype") == "text/html"


def entries(url: str) -> list[tuple[str, bool]]:
    def look(store: Any, path: str) -> list[tuple[str, bool]]:
        listed = [entry for entry in store.ls(path, detail=True) if entry["name"].strip("/") != path.strip("/")]
        return [(entry["name"].rstrip("/").rpartition("/")[2], entry["type"] == "directory") for entry in listed]

    return _ask(url, look)
