"""The features of a table for prediction: which columns they are, and how they become numbers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nearz import _core
from nearz.io import evidence, names, numbers
from nearz.io.arrow import matches, plain_type, spread, to_numpy, to_strings
from nearz.io.labels import tidy_labels
from nearz.io.table import Kind, Table
from nearz.scaling import Standardizer

# Each value of a category is a dimension, so more would cost much memory and tell little.
MOST_CATEGORIES = 100
# In text with a larger share of distinct values, few rows would have a value in common.
_MOST_DISTINCT = 2 / 3
# Fewer words than this share of a column of numbers are typing errors, and not categories.
_STRAY_WORDS = 0.02


@dataclass(frozen=True)
class Preparation:
    """What TRAIN taught about its features. They go by their place in the list of features.

    A row becomes its numbers, and then for each category a 1 among 0s.
    """

    categories: Sequence[Sequence[str] | None]  # a feature's values, commonest first; or a number
    medians: Sequence[float]  # of the numbers
    scale: Standardizer | None = None  # of the numbers

    @classmethod
    def from_dict(cls, facts: dict[str, Any]) -> "Preparation":
        """The inverse of `dataclasses.asdict`."""
        scale = Standardizer(**facts["scale"]) if facts["scale"] else None
        return cls(facts["categories"], facts["medians"], scale)

    def split(self, features: Sequence[Any]) -> tuple[list[Any], list[tuple[Any, Sequence[str]]]]:
        """Those of `features` that are numbers, and the others with their values."""
        pairs = list(zip(features, self.categories, strict=True))
        return [x for x, values in pairs if not values], [(x, each) for x, each in pairs if each]

    def columns(self, features: Sequence[int]) -> list[int]:
        """The table's column for each dimension."""
        numeric, coded = self.split(features)
        return numeric + [column for column, values in coded for _ in values]

    def titles(self, features: Sequence[str]) -> list[str]:
        """A name for each dimension."""
        numeric, coded = self.split(features)
        return numeric + [f"{title}={value}" for title, values in coded for value in values]

    def scaled(self, points: NDArray[Any]) -> NDArray[Any]:
        """Encoded rows in the index's units."""
        if self.scale is None:
            return points
        count = len(self.medians)
        scaled = self.scale(points[:, :count])
        return scaled if count == points.shape[1] else np.hstack([scaled, points[:, count:]])

    def encode(self, table: Table, features: Sequence[int]) -> NDArray[Any]:
        """The rows as points, not yet scaled. A cell that is neither usable nor blank is NaN."""
        numeric, coded = self.split(features)
        points = table.values(numeric) if numeric else np.empty((table.rows, 0))
        filled: dict[int, int] = {}
        if len(gapped := np.flatnonzero(np.isnan(points).any(axis=0))):
            points = points.copy()
        for axis in gapped.tolist():
            blank = _blanks(table, numeric[axis], points[:, axis])
            points[blank, axis], filled[numeric[axis]] = self.medians[axis], int(blank.sum())
        if coded:
            start, width = len(numeric), len(self.columns(features))
            _core.require_memory(8 * table.rows * width)
            points = np.hstack([points, np.zeros((table.rows, width - start))])
        for column, values in coded:
            cells = _spellings(table, column)
            places = pc.index_in(cells, to_strings([*values, ""]))
            places = to_numpy(places.fill_null(-1) if places.null_count else places, np.intp)
            blank, seen = places == len(values), np.flatnonzero(places >= 0)
            places[blank], filled[column] = 0, int(blank.sum())
            points[seen, start + places[seen]] = 1
            start += len(values)
            if unseen := table.rows - len(seen):
                table.notes.append(
                    f"{unseen:,} row(s) have a new {table.title(column)}, such as "
                    f"{table.shown(int(places.argmin()), column)}, which matches no category"
                )
        if table.ragged:
            points = points.astype(np.float64)
            points[list(table.ragged)] = np.nan
        if total := sum(filled.values()):
            columns = table.titles(sorted(column for column in filled if filled[column]))
            table.notes.append(
                f"filled {total:,} blank(s) in {columns} with TRAIN's median or commonest value"
            )
        return points


def _blanks(table: Table, column: int, values: NDArray[Any]) -> NDArray[np.bool_]:
    """The cells without a value, as opposed to those with one that cannot be read."""
    if column not in table.own_columns:  # A vector is there as a whole or it is a fault.
        return np.zeros(table.rows, np.bool_)
    return np.asarray(np.isnan(values) & matches(table.text(column), numbers.MISSING))


def _spellings(table: Table, column: int) -> pa.Array:
    """A category's cells, in which Yes is yes and 1.0 is 1. Blanks are empty."""
    cells = pc.utf8_lower(tidy_labels(table.text(column)))
    if pc.any(pc.ends_with(cells, "0")).as_py():
        cells = pc.replace_substring_regex(cells, r"^(-?\d+)\.0+$", r"\1")
    return cells


def _values(table: Table, column: int) -> list[str]:
    """The column's values, commonest first and then in alphabetical order."""
    values, counts = pc.value_counts(_spellings(table, column)).flatten()
    ranked = sorted(zip(-to_numpy(counts, np.int64), values.to_pylist(), strict=True))
    return [value for _, value in ranked if value]


def _has_few_values(table: Table, column: int, *, share: float) -> bool:
    distinct = pc.unique(table.text(column))
    if len(distinct) > 10 * MOST_CATEGORIES:  # Tidying them would take long, and not help.
        return False
    return 0 < len(_values(table, column)) <= min(MOST_CATEGORIES, max(2, share * table.rows))


def _is_numeric(table: Table, column: int) -> bool:
    """Whether it holds numbers, perhaps as strings, and no words such as "5more" among them."""
    if column not in table.own_columns:
        return True
    if plain_type(table.cells(column).type) not in (pa.string(), pa.large_string()):
        return table.kind(column).numeric
    if table.decimal and not table.kind(column).numeric:
        return False
    sample = spread(table.cells(column)).cast(pa.string()).drop_null()
    if matches(sample, rf"\s*(?:{numbers.NUMBER}|{numbers.MISSING})\s*").all():
        return True
    words = np.count_nonzero(~matches(table.text(column), f"{numbers.NUMBER}|{numbers.MISSING}"))
    if not table.kind(column).numeric:
        return not words
    stray = words < max(2, _STRAY_WORDS * table.rows)
    return bool(stray) or not _has_few_values(table, column, share=_MOST_DISTINCT)


def _is_text(table: Table, column: int) -> bool:
    kind = plain_type(table.cells(column).type)
    return kind in (pa.string(), pa.large_string(), pa.bool_()) or table.kind(column).numeric


def learn(
    table: Table, free: Sequence[int], *, listed: bool, categories: Collection[int]
) -> tuple[list[int], Preparation]:
    """The features among the columns `free`, and how to prepare them.

    If the user has `listed` the columns, all are features. The `categories` are so by order.
    """
    ordinary = set(evidence.features(table, free)) if not listed else set(free)
    numeric: list[int] = []
    coded, left_out = [], {}
    for column in free:
        owner = table.owner(column) if column in table.own_columns else None
        ordered = column in categories
        if owner is not None:
            evidence.of_point_column(table, owner)  # It raises if the column is unusable.
            numeric += owner.coordinates
        elif column not in ordinary and not ordered and _is_id(table, column):
            left_out[column] = "ids"
        elif table.kind(column) is Kind.EMPTY:
            left_out[column] = "empty"
        elif not ordered and _is_numeric(table, column) and _is_quantity(table, column, ordinary):
            numeric.append(column)
        elif not _is_text(table, column):
            left_out[column] = "neither numbers nor text"
        elif _has_few_values(table, column, share=1 if listed or ordered else _MOST_DISTINCT):
            coded.append(column)
        else:
            left_out[column] = "too many different values for a category"
    if refused := [column for column in left_out if listed or column in categories]:
        raise table.refusal(
            f"{table.source}: column {table.title(refused[0])} cannot be a feature "
            f"({left_out[refused[0]]})"
        )
    while not listed and len(numeric + coded) > 1 and (counter := _unnamed_id(table, numeric)):
        numeric.remove(counter[0])
        left_out[counter[0]] = f"taken for an id, since it {counter[1]}"
    if not numeric + coded:
        raise table.refusal(f"{table.source} has no columns to predict from; see --columns")

    for reason in dict.fromkeys(left_out.values()):
        columns = [column for column in left_out if left_out[column] == reason]
        table.notes.append(f"left out {table.titles(columns)} ({reason})")
    values = {column: _values(table, column) for column in coded}
    if coded:
        table.notes.append(f"categories, with a dimension for each value: {table.titles(coded)}")
    features = list(free) if listed else sorted(numeric + coded)
    preparation = Preparation([values.get(column) for column in features], ())
    numeric = preparation.split(features)[0]
    medians = _medians(table.values(numeric)) if numeric else []
    return features, replace(preparation, medians=medians)


def _is_id(table: Table, column: int) -> bool:
    """Of the names that rule out a coordinate, those like `type` and `zip` may be of features."""
    words = names.words(table.names[column])
    return column in table.index_columns or not names.GROUPING.fullmatch(words)


def _is_quantity(table: Table, column: int, ordinary: Collection[int]) -> bool:
    """Under a name like `type` or `zip`, whole numbers are codes, and have no distances."""
    return column in ordinary or bool(np.any(np.nan_to_num(table.values([column])) % 1))


def _unnamed_id(table: Table, numeric: Sequence[int]) -> tuple[int, str] | None:
    """Times count up as ids do, but a prediction may well rest on them."""
    timeless = [c for c in numeric if not names.TIME.search(names.words(table.title(c)))]
    own = [column for column in timeless if column in table.own_columns]
    found = evidence.likely_id(table, own) if own else None
    # A lone column outweighs the rest whatever it holds.
    return None if found and len(own) == 1 and "outweigh" in found[1] else found


def _medians(points: NDArray[Any]) -> list[float]:
    """Of the finite values in each column, or 0 if it has none."""
    columns = (column[np.isfinite(column)] for column in points.T)
    # The mean of the middle two could overflow, but not that of their halves.
    return [2 * float(np.median(each / 2)) if len(each) else 0.0 for each in columns]
