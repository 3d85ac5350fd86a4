"""The bytes of a text table, made ready for Arrow to parse."""

import io
import re
from typing import IO

import numpy as np

from nearz.io.errors import InputError

# A possessive group needs a last branch that fails, or Python before 3.11.5 loses its place in it.
NEVER = "(?!)"
QUOTED = rf'"[^"]*+(?:""[^"]*+|{NEVER})*+"'


def read_utf8(stream: IO[bytes], source: str, encoding: str) -> bytearray:
    """The whole text in UTF-8, without a byte-order mark, and every line ended by a line feed."""
    data = bytearray(stream.seek(0, io.SEEK_END))
    stream.seek(0)
    del data[stream.readinto(data) :]  # type: ignore[attr-defined]
    if encoding != "utf-8" or not data.isascii() or b"\r" in data:  # Else it is as it should be.
        stream.seek(0)
        data.clear()
        _decode(stream, source, encoding, data)
    data += b"\n" * (not data.endswith(b"\n"))
    return data


def _decode(stream: IO[bytes], source: str, encoding: str, data: bytearray) -> None:
    text = io.TextIOWrapper(stream, encoding)
    try:
        while piece := text.read(1 << 20):
            data += piece.encode()
    except UnicodeError:
        raise InputError(
            f"{source} is not {encoding} text; name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16"
        ) from None
    finally:
        text.detach()
    if data.startswith(mark := "\N{BYTE ORDER MARK}".encode()):
        del data[: len(mark)]


def count_lines(data: bytearray) -> int:
    """NumPy is several times as fast at this as `count`, on pieces that fit in the cache."""
    text, step = np.frombuffer(data, np.uint8), 1 << 18
    return sum(
        int(np.count_nonzero(text[at : at + step] == 10)) for at in range(0, len(text), step)
    )


def after_lines(data: bytes | bytearray, count: int, start: int = 0) -> int:
    """The offset `count` lines below `start`, or that of the end."""
    lines = re.compile(rb"(?:.*+\n?){%d}+" % min(count, len(data))).match(data, start)
    return lines.end() if lines else len(data)


def without_padding(body: bytearray, delimiter: str) -> bytearray:
    """Removes the spaces that Arrow would take for empty cells, or that would hide a quote."""
    if delimiter == " ":
        text = np.frombuffer(body.replace(b"\t", b" "), np.uint8)
        kept = text != ord(" ")
        kept[1:] |= kept[:-1] & (text[:-1] != ord("\n"))  # and the first space after a cell
        return bytearray(text[kept].data).replace(b" \n", b"\n")
    if b'"' in body and delimiter.encode() + b' "' in body:
        # Quoted cells match first and are put back, so that their insides stay as they are.
        quoted = f"(?m)(^|{re.escape(delimiter)}) *({QUOTED})"
        return bytearray(re.sub(quoted.encode(), rb"\1\2", body))
    return body
