"""Text tables as people save them: the right values, or a message that names the cause."""

import gzip
import re

import numpy as np
import pytest
from nearz import read_points

POINTS = [[1204.5, -3.25], [7.0, 4.5], [0.125, 9.0]]
CLEAN = "x,y\n1204.5,-3.25\n7,4.5\n0.125,9\n"
ROWS = CLEAN.removeprefix("x,y\n")
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_points(path, **options).tolist()

    return read


SAME = {
    "clean": CLEAN,
    "no header": ROWS,
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark, no header": "\ufeff" + ROWS,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas, no header": GERMAN.removeprefix("x;y\n"),
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "decimal commas and spaces, no header": GERMAN.removeprefix("x;y\n").replace(";", " "),
    "quoted decimal commas": 'x,y\n"1204,5","-3,25"\n7,"4,5"\n"0,125",9\n',
    "thousands points": GERMAN.replace("1204", "1.204"),
    "thousands spaces": GERMAN.replace("1204", "1\u00a0204"),
    "thousands commas": CLEAN.replace("1204.5", '"1,204.5"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "exponents": "x,y\n1.2045E+03,-325e-2\n+7.,4.5\n.125,9\n",
    "aligned": "     x      y\n1204.5  -3.25 \n   7 \t  4.5\n\n   0.125  9\n",
    "spaces round cells": CLEAN.replace(",", " , "),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "space before a quote": 'name, x, y\n "a, b", 1204.5, -3.25\nc, 7, "4.5"\n"d, ""e""", 0.125, 9',
    "title": "Survey of 2024\n\n" + CLEAN,
    "title that touches the header": "Survey\n" + CLEAN,
    "padded title": "Survey,\n,\n" + CLEAN,
    "title with a comma": "Survey, north\n\n" + CLEAN,
    "title, no header": "Survey\n" + ROWS,
    "padded title, no header": "Survey,\n,\n" + ROWS,
    "export details": "Exported:,2024-03-01,by me\nRows:,3\n\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "sep line, no header": "sep=,\n" + ROWS,
    "group names": "Position,\n" + CLEAN,
    "savetxt header": "# made today\n# y x\n-3.25 1204.5\n4.5 7\n9 0.125\n",
    "comment, no header": "# made on day 3 of 4\n" + ROWS.replace(",", " "),
    "blank rows": "\n" + CLEAN.replace("\n7", "\n\n  \n,\n7") + "\n,\n,,,\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters in rows only": "x,y\n" + ROWS.replace("\n", ",\n"),
    "trailing delimiter in header only": "x,y,\n" + ROWS,
    "other order and case": " Y ,X\n-3.25,1204.5\n4.5,7\n9,0.125\n",
    "units in the names": "y (m),x (m),depth\n-3.25,1204.5,1\n4.5,7,5\n9,0.125,2\n",
    "id and label": "ID,a,b,Label\n9,1204.5,-3.25,1\n4,7,4.5,0\n6,0.125,9,1\n",
    "pandas index": ",a,b\n0,1204.5,-3.25\n1,7,4.5\n2,0.125,9\n",
    "foreign key": "stopId,a,b\n5,1204.5,-3.25\n1,7,4.5\n2,0.125,9\n",
    "text and dates": "a,b,c,d\n1204.5,-3.25,oak,2024-01-02\n7,4.5,1 Elm St,\n0.125,9,,\n",
    "text, no header": "1204.5,-3.25,oak tree\n7,4.5,elm\n0.125,9,ash\n",
    "line break in a cell": 'x,y,note\n1204.5,-3.25,"one\ntwo"\n7,4.5,5" pipe\n0.125,9,\n',
    "a place called Total": "name,x,y\nShell,1204.5,-3.25\nEsso,7,4.5\nTotal,0.125,9\n",
    "comments among the rows": CLEAN.replace("\n7", '\n# a "note, with, commas\n// x,y\n7') + "%\n",
    "a long block of comments": "# COLUMN 1: 2 3\n" * 400 + CLEAN,
    "pasted from Markdown": f"```csv\n{CLEAN}```\n",
    "names in angle brackets": CLEAN.replace("x,y", "<OPEN>,<CLOSE>"),
    "units and a rule": CLEAN.replace("y\n", "y\nm,m\n-----,---\n"),
    "quoted blank row": CLEAN.replace("\n7", '\n"",""\n7'),
    "colours are no comments": "c,x,y\n#ff0000,1204.5,-3.25\n#1,7,4.5\n# 5 Elm St,0.125,9\n",
    "a very long cell": f'x,y,n\n1204.5,-3.25,"{"ab c" * 50_000}\n"\n7,4.5,\n0.125,9,\n',
    "a cell longer than a block": f"x,y,n\n1204.5,-3.25,a\n7,4.5,{'a' * 3_000_000}\n0.125,9,\n",
    "blank lines in a cell": 'x\ty\tn\n1204.5\t-3.25\t"a\n\n# b"\n7\t4.5\t\n0.125\t9\tc\n',
    "stray quotes between tabs": 'x\ty\tn\n1204.5\t-3.25\t"a\n7\t4.5\tb"\n0.125\t9\tc\n',
    "a quote that closes early": 'x,y,n\n1204.5,-3.25,"Old" Mill\n\n7,4.5,b\n0.125,9,c\n',
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_reads_like_the_clean_file(read, content):
    assert read(content) == POINTS


REFUSED = {
    "word": ("x,y\n1,2\n\n3,abc\n", r"t\.csv, line 4, column y: 'abc' is not"),
    "empty cell": ("a,b\n1,2\n,4\n", "line 3, column a: ''"),
    "nan": ("1,2\n3,NaN\n", "line 2, column 2: 'NaN'"),
    "overflow": ("1,2\n3,1e999\n", "line 2, column 2: '1e999'"),
    "bad first row": ("1,abc\n3,4\n5,7\n", "line 1, column 2: 'abc'"),
    "missing first row": ("NA,NA\n3,4\n5,7\n", "line 1, column 1: 'NA'"),
    "spreadsheet errors first": ("#N/A,#N/A\n3,4\n5,7\n", "line 1, column 1: '#N/A'"),
    "line after a title": ("Survey\n\nx,y\n1,2\n3,?\n", "line 5, column y"),
    "line after a line break": ('x,y,n\n1,2,"a\nb"\n3,?,c\n', "line 4, column y"),
    "short row": ("x,y\n1,2\n \n3\n5,6\n", "line 4 has 1 cell"),
    "long row": ("x,y\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cell"),
    "short first row": ("1,2\n3,4,5\n6,7,8\n", "line 1 has 2 cell"),
    "open quote": ('x,y,n\n1,2,a\n3,4,"b\n5,6,c\n', "line 3: a quotation mark"),
    "two stray quotes": ('x,y,n\n1,2,"a\n3,4,b\n5,6,"c\n7,8,d\n', "line 2: a quotation mark"),
    "swallowed rows": ('x,y,n\n1,2,"a\n3,4,b\n5,6,c"\n7,8,d\n', "line 2: a quot.*--no-quotes"),
    "line after comments": ("x,y\n\n1,2\n# a note\n\n3,4\n5,?\n", "line 7, column y"),
    "accounting": ("x,y\n1,2\n3,(4.5)\n", r"'\(4.5\)' is not a finite number; write it as a plain"),
    "pandas' own names": (",0,1\n0,5,7\n1,8,3\n", "line 1 .*--no-header or --header"),
    "years for names": ("place,2019,2020\na,5,7\nb,8,3\n", "line 1 .*--no-header or --header"),
    "some numbers for names": ("a,b,7\n1.5,2,3\n2.5,4,5\n", "line 1, .*use --header"),
    "row of units": ("x,y\nm,km\n1,2\n", "line 2, column x: 'm'.*--header-rows 2"),
    "a smudge is no header": ("x,y\nabout 1,2\n3,4\n5,6\n", "'about 1' is not a finite number$"),
    "units in cells": ("a,b\n1,2 km\n3,4 km\n", "line 2, column b: '2 km'"),
    "totals": ("name,x,y\na,1,2\nb,3,5\nTotal,4,7\n", "line 4 sums up"),
    "mixed marks": ("x;y\n1,5;2.5\n3,5;4,5\n", "line 2, column y: '2.5'"),
    "a late point": ("x;y\n" + "1,5;2\n" * 200 + "3.5;4\n", "line 202, column x: '3.5'"),
    "thousands or decimals": ("x;y\n1,234;2\n3;4\n", "line 2, column x: '1,234'.*--decimal"),
    "thousands or a slip": ("x;y\n1,5;2\n3;4.125\n", "line 3, column y: '4.125'.*--decimal"),
    "one column or two": ("x\n1,5\n2,25\n", "line 1 names 1 column.*--decimal"),
    "commas for both": ("x,y\n1,5,2,5\n3,5,4,5\n", "line 1 names 2 column"),
    "numbers for names": ("0,1\n0.5,2.5\n3.5,1.5\n", "line 1 .*--no-header or --header"),
    "id or coordinate": ("1,5\n2,3\n3,8\n4,1\n", "column 1 rises by one.*--id.*--columns"),
    "id with gaps": ("".join(f"{i * i},0.5\n" for i in range(12)), "column 1 rises with each"),
    "id with a bad row": ("1,5\n2,3\nsmudge\n4,1\n5,9\n", "column 1 rises by one"),
    "integer beyond float64": (f"x\n{2**53}\n{2**53 + 1}\n", "line 3.*too large an integer"),
    "two places a row": ("a_lat,a_lon,b_lat,b_lon\n1,2,3,4\n", "--lat and --lon"),
    "an axis twice": ("x,y,x\n1,2,3\n", "names an axis twice"),
    "only ids": ("id,name\n1,a\n2,b\n", "no columns that look like coordinates"),
    "only words": ("a,b\nc,d\n", "no rows of numbers"),
    "nothing": ("\n \n", "is empty"),
    "not UTF-8": ("name,x\nCafé,1\n".encode("cp1252"), "--encoding"),
    "cut-off gzip": (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged gzip"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refusal_names_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("x;y\n1,234;2\n", {"decimal": ","}, [[1.234, 2]]),
        ("x;y\n1,234;2\n", {"decimal": "."}, [[1234, 2]]),
        ("x;y\n1.234;2\n", {"decimal": ","}, [[1234, 2]]),
        ('x,y\n"1,204.5",1\n"1,350",2\n', {}, [[1204.5, 1], [1350, 2]]),
        ("x;y\n1.204.000;0,5\n1.350;2\n", {}, [[1204000, 0.5], [1350, 2]]),
        ("x\n1,5\n2,25\n", {"decimal": ","}, [[1.5], [2.25]]),
        ("x\n1,5\n2,25\n", {"skip_rows": 1}, [[1, 5], [2, 25]]),
        ("0,1\n0.5,2.5\n", {"header": True}, [[0.5, 2.5]]),
        ("0,1\n0.5,2.5\n", {"header": False}, [[0, 1], [0.5, 2.5]]),
        ("9,9\n8,8\ny,x\n1,2\n", {"skip_rows": 2}, [[2, 1]]),
        ('x,y,n\n1,2,"a\n3,4,b"\n', {"quotes": False}, [[1, 2], [3, 4]]),
        ('x,y,n\n1,2,"a\n3,4,b"\n5,6,c\n', {"quotes": True}, [[1, 2], [5, 6]]),
        ("y,x\nm,km\nf8,f8\n1,2\n", {"header_rows": 3}, [[2, 1]]),
        ("1:2\n3:4\n", {"delimiter": ":"}, [[1, 2], [3, 4]]),
        ("name,x\nCafé,1\n".encode("utf-16"), {"encoding": "utf-16"}, [[1]]),
        ("a,b,c\n1,2,3\n", {"columns": ["C", 1]}, [[3, 1]]),
        ("a,b,c\n1,2,3\n", {"columns": ["2-3"]}, [[2, 3]]),
        ("1,5\n2,3\n3,8\n4,1\n", {"columns": [2]}, [[5], [3], [8], [1]]),
        ("Lng,n,long_name,stop_lat\n1,2,a,3\n", {}, [[3, 1]]),
        ("z,intensity,y,x\n1,2,3,4\n", {}, [[4, 3, 1]]),
        ("x,y\n1,5\n2,3\n3,8\n4,1\n", {}, [[1, 5], [2, 3], [3, 8], [4, 1]]),
        ("1.5\n2\n", {}, [[1.5], [2]]),
        ("1 2 3", {}, [[1, 2, 3]]),
        ("a;b\n", {}, []),
    ],
)
def test_options_and_choice_of_columns(read, content, options, expected):
    assert read(content, **options) == expected


@pytest.mark.parametrize("decimal", ".,")
def test_numbers_are_parsed_exactly(read, decimal):
    random = np.random.default_rng(0)
    points = random.normal(size=(2000, 2)) * 10.0 ** random.integers(-300, 300, (2000, 2))
    rows = [*points.tolist(), [5e-324, 1.7976931348623157e308]]
    assert read("".join(f"{x!r};{y!r}\n" for x, y in rows).replace(".", decimal)) == rows


def test_a_bad_cell_far_down_a_large_file_is_placed_exactly(read):
    rows = "0.123456789012,0.987654321098\n" * 100_000
    with pytest.raises(ValueError, match="line 100003, column y: 'oops'"):
        read(f"x,y\n{rows}  \n1,oops\n{rows}")


def test_very_wide_rows(read):
    points = np.random.default_rng(0).random((3, 1500)).tolist()
    assert read("".join(",".join(map(repr, row)) + "\n" for row in points)) == points


def test_other_formats_are_not_taken_for_text(read):
    with pytest.raises(ValueError, match=r"\.xlsx files are not supported"):
        read("1 2 3\n", name="sheet.XLSX")
