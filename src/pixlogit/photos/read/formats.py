"""What counts as a photo, and what is refused."""

import re

from pixlogit.support.errors import Unreadable

MAX_PIXELS = 300_000_000
MAX_BYTES = 2 << 30
NOT_A_PHOTO = "not a JPEG, PNG, WebP, TIFF, GIF, BMP, PGM, PPM, HEIC or AVIF photo"
RAW = "a camera's RAW file, which has to be developed first: export it as JPEG or TIFF"

# How the files of each format begin.
FORMATS = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "WEBP": rb"RIFF....WEBP",
    "GIF": rb"GIF8",
    "BMP": rb"BM",
    "PNM": rb"P[1-6]\s+(#|\d+\s+\d)",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "RAW": rb"....ftypcrx|FUJIFILMCCD|IIR[OS]|MMOR|IIU\0",
    "AVIF": rb"....ftyp(avi[fs]|m[is]f1.{4,20}avi[fs])",
    "HEIF": rb"....ftyp(?!isom|mp4|qt|M4)",
}
HEAD_BYTES = 40
JPEG_END = b"\xff\xd9"
_PHOTO_NAME = re.compile(r"\.(jpe?g?|jfif|mpo|png|webp|tiff?|gif|bmp|p[bgpn]m|hei[cf]|hif|avif)$", re.IGNORECASE)
_RAW_NAME = re.compile(r"\.(cr[23w]|nef|nrw|arw|sr[2fw]|dng|raf|orf|rw[2l]|raw|pef|3fr|iiq|x3f)$", re.IGNORECASE)
_VIDEO_NAME = re.compile(
    r"\.(mp4|m4v|mov|3gp|mkv|webm|avi|wmv|asf|mpe?g|m2?ts|ts|flv|ogv|mxf|dav|mjpe?g|h?26[45]|hevc)$", re.IGNORECASE
)


def named_like_a_photo(name: str) -> bool:
    return _PHOTO_NAME.search(name) is not None


def named_like_raw(name: str) -> bool:
    return _RAW_NAME.search(name) is not None


def named_like_a_video(name: str) -> bool:
    return _VIDEO_NAME.search(name) is not None


def format_of(head: bytes) -> str | None:
    return next((name for name, start in FORMATS.items() if re.match(start, head, re.DOTALL)), None)


def check_head(head: bytes) -> None:
    if not head:
        raise Unreadable("the file is empty")
    if format_of(head) is None:
        raise Unreadable(NOT_A_PHOTO + (" (it holds a web page or XML)" if head.strip()[:1] == b"<" else ""))
    if format_of(head) == "RAW":
        raise Unreadable(RAW)


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise Unreadable(f"the file has {size / 2**30:.1f} GB, and the limit is {MAX_BYTES >> 30} GB")


def check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise Unreadable("it has no pixels")
    if width * height > MAX_PIXELS:
        raise Unreadable(f"it has more than the limit of {MAX_PIXELS // 10**6} megapixels")
