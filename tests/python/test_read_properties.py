"""Properties of our own parsers: of numbers, and of a text table's layout."""

import contextlib
import csv
import io
import re

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from nearz.io import numbers
from nearz.io.errors import InputError
from nearz.io.layout import find_layout
from nearz.io.table import TextOptions
from nearz.io.text import read_text

FINITE = st.floats(allow_nan=False, allow_infinity=False)
MARKS = st.sampled_from(".,")
DEBRIS = "0123456789.,eE+- '\N{MINUS SIGN}\N{ARABIC-INDIC DIGIT THREE}"


def column(cells):
    return pa.chunked_array([cells], pa.string())


@given(st.lists(FINITE), MARKS, st.sampled_from(["", ".17e", "+#.17G"]), st.booleans())
def test_a_written_number_is_read_back_exactly(values, mark, form, stated):
    cells = [format(value, form).replace(".", mark) for value in values]
    assert all(re.fullmatch(numbers.NUMBER, cell) for cell in cells)
    assert numbers.parse(column(cells), mark, stated=stated).tolist() == values


@given(st.lists(st.integers(-(10**14), 10**14), min_size=1), MARKS, st.sampled_from(["", *" '"]))
def test_grouped_thousands_show_their_decimal_mark(cents, mark, gap):
    marks = str.maketrans({".": mark, ",": gap or ".,".replace(mark, "")})
    cells = column([f"{each / 100:,.2f}".translate(marks) for each in cents])
    assert numbers.decimal_mark(cells) == mark
    assert numbers.parse(cells, mark, stated=False).tolist() == [each / 100 for each in cents]


@given(st.lists(st.text(DEBRIS, max_size=9)), MARKS, st.booleans())
def test_any_cell_is_nan_or_the_number_that_its_digits_spell(cells, mark, stated):
    values = numbers.parse(column(cells), mark, stated=stated)
    plain = str.maketrans(dict.fromkeys(".,' ") | {mark: ".", "\N{MINUS SIGN}": "-"})
    for cell, value in zip(cells, values, strict=True):
        assert np.isnan(value) or value == float(cell.translate(plain))


@given(st.data(), st.sampled_from("\t;|, "), st.integers(2, 5), st.booleans(), st.booleans())
def test_a_written_table_has_its_layout_found(data, delimiter, width, named, titled):
    cells = st.lists(FINITE.map(repr), min_size=width, max_size=width)
    rows = data.draw(st.lists(cells, min_size=2, max_size=6))
    name = st.text('xyz_ ,;"', max_size=4).map(lambda x: " ".join(f"c{x}z".split()))
    names = data.draw(st.lists(name, min_size=width, max_size=width)) if named else []
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([names] * named + rows)
    lines = ["Survey\n", "\n"] * titled + text.getvalue().splitlines(keepends=True)
    layout = find_layout(bytearray("".join(lines).replace("\r", "").encode()), "t", TextOptions())
    assert (layout.delimiter, layout.width, list(layout.names)) == (delimiter, width, names)
    assert (layout.start, layout.titles) == (len(lines) - len(rows), titled)


@given(
    st.lists(st.text(DEBRIS + '11;\t|"#%x\0', max_size=12), max_size=7),
    st.builds(
        TextOptions,
        delimiter=st.sampled_from([None, None, *",; "]),
        decimal=st.none() | MARKS,
        skip_rows=st.none() | st.integers(0, 2),
    ),
)
def test_any_text_is_a_table_or_an_input_error(lines, options):
    with contextlib.suppress(InputError):
        table = read_text(io.BytesIO("\n".join(lines).encode()), "t.csv", options)
        assert len(table.names) in (0, table.width)
        assert table.values(table.own_columns).shape[0] == table.rows <= len(lines)


@given(
    st.lists(st.tuples(st.text('ab",;\t\n#/ ', max_size=8), st.booleans()), min_size=1),
    st.sampled_from(",;\t"),
)
def test_every_written_row_is_read_and_placed_on_its_line(rows, delimiter):
    text, lines = io.StringIO(), []
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(["x", "note", "y"])
    for number, (note, after_blank) in enumerate(rows):
        text.write("\n" * after_blank)
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow([number + 0.5, note, 1.5])
    table = read_text(io.BytesIO(text.getvalue().encode()), "t", TextOptions(delimiter))
    assert table.cells(1).to_pylist() == [note for note, _ in rows]
    assert [table.place(row) for row in range(table.rows)] == [f"t, line {n}" for n in lines]
