"""What the command-line tests share. Importing the fixture `nearz` makes it available."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from nearz.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        """The lines below the header, with the four standard columns as numbers."""
        assert self.status == 0, self.err
        header, *rows = csv.reader(io.StringIO(self.out))
        assert header[:4] == ["query", "rank", "neighbor", "distance"]
        return [(*map(int, row[:3]), float(row[3]), *row[4:]) for row in rows]


@pytest.fixture(name="nearz")
def nearz_command(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, after writing a=text to a.csv and b=array to b.npy."""
    monkeypatch.chdir(tmp_path)

    def run(command, **files):
        for name, content in files.items():
            if isinstance(content, str):
                Path(f"{name}.csv").write_text(content, "utf-8")
            else:
                np.save(name, content)
        return Outcome(main(command.split()), *capsys.readouterr())

    return run


def edges(distances, ids):
    """The rows that the command line should write for the result of a Python search."""
    found = np.argwhere(np.isfinite(distances)).tolist()
    return [(i, j + 1, int(ids[i, j]), float(distances[i, j])) for i, j in found]
