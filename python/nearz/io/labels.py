"""Cells that name a class or a category."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from nearz.io.arrow import to_strings

# Narrower than for numbers: "None", "Na" and "-" may well be classes.
_MISSING = r"^(?:\?|(?i:nan|#?n/a)|NULL|NA|<NA>)$"
_UNSEEN = re.compile("[\0\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}]")


def without_missing(cells: pa.Array) -> pa.Array:
    """Empties the cells that stand for a missing value."""
    return pc.replace_substring_regex(cells, _MISSING, "")


def tidy_labels(cells: pa.ChunkedArray) -> pa.Array:
    """Empties missing values, and keeps differences that nobody sees from splitting a class."""
    coded = cells.combine_chunks().dictionary_encode()
    spellings = (unicodedata.normalize("NFC", x) for x in coded.dictionary.to_pylist())
    tidied = to_strings([" ".join(_UNSEEN.sub("", spelling).split()) for spelling in spellings])
    return without_missing(tidied).take(coded.indices)
