"""A text file as lines, packed or not, in the encodings that spreadsheets write."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from outland.errors import InputError

# Left to choose among all code pages, detectors misread most tables: they hold too few words.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")
_BLOCK = 1 << 20


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with cast(BinaryIO, opener(path, "rb")) as file:
            encoding = _encoding(file)
            file.seek(0)
            yield io.TextIOWrapper(file, encoding)
    except UnicodeError:
        raise InputError(
            f'{path} is not UTF-8, UTF-16 or Western Windows text; save it as "CSV UTF-8" or xlsx.'
        ) from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is damaged or not gzip ({error}); pack it again.") from None


def _encoding(file: BinaryIO) -> str:
    """Only the first block that is not plain ASCII can tell."""
    blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
    telling = next((block for block in blocks if not block.isascii() or b"\0" in block), None)
    if telling is None:
        return "ascii"
    import chardet

    found = chardet.detect(telling, include_encodings=_ENCODINGS, max_bytes=len(telling))
    encoding = found["encoding"] or "utf-8"
    # Any bytes would pass for cp1252, but Western accents stand among plain letters.
    runs = list(map(len, _NOT_ASCII.findall(telling))) if "1252" in encoding else []
    if 2 * sum(run for run in runs if run > 2) > sum(runs):
        raise UnicodeError
    return encoding
