"""Text in and out of files."""

import gzip
import lzma
import os
import sys
import uuid
import zlib
from collections.abc import Callable
from pathlib import Path

from jaxgram.errors import InputError, JaxgramError

PathLike = str | os.PathLike[str]

DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".xz": lzma.decompress,
}


def source_name(path: PathLike) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def read_text(path: PathLike, encoding: str = "utf-8") -> str:
    """The text of a plain, `.gz` or `.xz` file, or of standard input for `-`.

    Every line ends in a bare newline, and byte-order marks are gone.
    """
    source = source_name(path)
    try:
        content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        text = DECOMPRESSORS.get(Path(path).suffix.lower(), bytes)(content).decode(encoding)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"cannot be decompressed ({error})"
        raise InputError(source, None, cause[0].lower() + cause[1:]) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"not {encoding} text; give its encoding with --encoding"
        raise InputError(source, line, cause) from None
    except LookupError:
        raise JaxgramError(f"--encoding {encoding} is not a known text encoding") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(source, line, "holds NUL bytes; if it is UTF-16, say so with --encoding")
    # Files joined with cat have a byte-order mark at each seam.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    return text.removeprefix("\ufeff")


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text so that the file is either whole or as it was before."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
    try:
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
