"""Zips as Windows, macOS and Info-ZIP write them."""

import codecs
import lzma
import re
import struct
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile, ZipInfo

from app.errors import InvalidRequest, UnreadableImage

SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
ENCRYPTED_FLAG = 0x1
UTF8_NAME_FLAG = 0x800
UNICODE_PATH_FIELD = 0x7075
WESTERN_CODE_PAGE = "cp850"  # it also has the letters of 437, which the format prescribes
# What that makes of other alphabets: scraps of frames, or accented letters with no plain ones.
OTHER_SCRIPT = re.compile(r"[\u2500-\u25ff]|[^\0-\x7f]{4}")
FAULTS = (BadZipFile, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError)
SYSTEM_FILES = (".ds_store", "thumbs.db", "desktop.ini")
CODE_PAGE_HINT = (
    "give the code page of the Windows that made it (`zip_encoding`), such as cp850 for Western "
    "Europe, cp852 for Central Europe, cp866 for Russian or cp932 for Japanese"
)
NAME_GUESSED = f"Its zip does not say how names are spelt. If this one is wrong, {CODE_PAGE_HINT}."
NAME_UNREADABLE = f"Its name in the zip cannot be read. Send it again, and {CODE_PAGE_HINT}."


class Packed(NamedTuple):
    name: str
    info: ZipInfo
    note: str | None = None
    fault: str | None = None


class Archive:
    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        try:
            self._zip = ZipFile(file)
        except FAULTS:
            raise InvalidRequest("The zip is damaged or incomplete.") from None
        files = [info for info in self._zip.infolist() if not info.filename.endswith(("/", "\\"))]
        self.files = _named(files, encoding)

    @contextmanager
    def open(self, packed: Packed) -> Iterator[IO[bytes]]:
        try:
            with self._zip.open(packed.info) as file:
                yield file
        except FAULTS as error:
            cause = "it needs a password" if packed.info.flag_bits & ENCRYPTED_FLAG else error
            raise UnreadableImage(f"The file cannot be taken from its zip: {cause}.") from None


def is_system_file(path: str) -> bool:
    """Finder, Explorer and Office leave these in folders and archives."""
    name = PurePosixPath(path).name.lower()
    return name in SYSTEM_FILES or name.startswith(("._", "~$"))


def check_encoding(encoding: str) -> str:
    try:
        if b"a/".decode(encoding) == "a/":
            return codecs.lookup(encoding).name
    except LookupError, ValueError:
        pass
    raise InvalidRequest(f"{encoding[:40]!r} is not a code page, as cp850 or cp866 is.")


def _named(files: list[ZipInfo], encoding: str | None) -> list[Packed]:
    stated = [_stated_name(info, encoding) for info in files]
    guesses = {
        info: _raw_name(info).decode(WESTERN_CODE_PAGE)
        for info, name in zip(files, stated, strict=True)
        if name is None
    }
    is_readable = not encoding and not any(map(OTHER_SCRIPT.search, guesses.values()))
    doubt = (NAME_GUESSED, None) if is_readable else (None, NAME_UNREADABLE)
    return [
        Packed(_tidy(guesses[info]), info, *doubt) if name is None else Packed(_tidy(name), info)
        for info, name in zip(files, stated, strict=True)
    ]


def _stated_name(info: ZipInfo, encoding: str | None) -> str | None:
    if info.flag_bits & UTF8_NAME_FLAG:
        return info.filename
    raw = _raw_name(info)
    with suppress(UnicodeError):
        if unicode_path := _unicode_path(info.extra, raw):
            return unicode_path.decode()
        return raw.decode(encoding or "utf-8")  # macOS and Info-ZIP write UTF-8 without saying so
    return None


def _raw_name(info: ZipInfo) -> bytes:
    return info.orig_filename.partition("\0")[0].encode("cp437")


def _unicode_path(extra: bytes, raw_name: bytes) -> bytes | None:
    """APPNOTE 4.6.9. The checksum tells whether the file has been renamed since."""
    start = struct.pack("<BI", 1, zlib.crc32(raw_name))
    at = 0
    while at + 4 <= len(extra):
        kind, size = struct.unpack_from("<HH", extra, at)
        field, at = extra[at + 4 : at + 4 + size], at + 4 + size
        if kind == UNICODE_PATH_FIELD and field.startswith(start):
            return field.removeprefix(start)
    return None


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/")
