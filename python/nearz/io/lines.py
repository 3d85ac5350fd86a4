"""The bytes of a text table, made ready for Arrow to parse."""

import io
import re
from typing import IO

import numpy as np

from nearz.io.table import InputError

_SAMPLE_LINES = 200
_SAMPLE_BYTES = 1 << 17


def read_utf8(stream: IO[bytes], source: str, encoding: str) -> bytearray:
    """The whole text in UTF-8, without a byte-order mark, and every line ended by a line feed."""
    data = bytearray()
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
    data += b"\n" * (not data.endswith(b"\n"))
    return data


def first_lines(data: bytearray, skipped: int) -> list[bytearray]:
    """The skipped lines, and enough below them to tell the layout by."""
    lines: list[bytearray] = []
    start = sampled = 0
    while start < len(data) and len(lines) < skipped + _SAMPLE_LINES:
        end = data.index(b"\n", start) + 1
        lines.append(data[start:end])
        sampled += (end - start) * (len(lines) > skipped)
        start = end
        if sampled > _SAMPLE_BYTES and len(lines) >= skipped + 8:
            break
    return lines


def without_padding(body: bytearray, delimiter: str) -> bytearray:
    """Removes the spaces that Arrow would take for empty cells, or that would hide a quote."""
    if delimiter == " ":
        text = np.frombuffer(body.replace(b"\t", b" "), np.uint8)
        kept = text != ord(" ")
        kept[1:] |= kept[:-1] & (text[:-1] != ord("\n"))  # and the first space after a cell
        body = bytearray(text[kept].data).replace(b" \n", b"\n")
    elif b'"' in body and delimiter.encode() + b' "' in body:
        # Quoted cells match first and are put back, so that their insides stay as they are.
        mark = re.escape(delimiter.encode())
        quoted = rb'(^|%b) *("(?:[^"]|"")*")' % mark
        body = bytearray(re.sub(quoted, rb"\1\2", body, flags=re.MULTILINE))
    return body or bytearray(b"\n")
