"""Files that hold data in a form that we do not read, so that a refusal can give the true cause."""

import re

from pixlogit.support.errors import PixlogitError

_UNPACK = "Unpack it first."
_EXPORT = "Export it as CSV or Parquet."
# How each begins. A zip file is a workbook if it has a workbook's parts.
_FORMATS = (
    (rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd", "a compressed file", _UNPACK),
    (rb"PK\x03\x04|7z\xbc\xaf|Rar!\x1a|.{257}ustar", "an archive", _UNPACK),
    (rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00", "a Stata file", _EXPORT),
    (rb"\$FL[23]@", "an SPSS file", _EXPORT),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "a SAS file", _EXPORT),
    (
        rb"ARROW1|FEA1|\x89HDF|SQLite format 3|\x93NUMPY|\x80[\x04\x05]\x95|%PDF-",
        "no table that pixlogit reads",
        _EXPORT,
    ),
    (rb'\s*\[?\s*\{\s*"[^"\n]*"\s*:', "JSON", _EXPORT),
)


def is_workbook(data: bytes) -> bool:
    if data.startswith(b"PK\x03\x04"):
        return re.search(rb"xl/work|\[Content_Types\]\.xml|application/vnd\.oasis\.opendocument", data) is not None
    return data.startswith(b"\xd0\xcf\x11\xe0")


def refuse_other_formats(data: bytes, origin: str) -> None:
    for start, name, advice in _FORMATS:
        if re.match(start, data[:1000], re.DOTALL):
            raise PixlogitError(f"{origin} is {name}. {advice}")
