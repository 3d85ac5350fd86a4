"""The manual's Python snippets run, and its links lead somewhere."""

import re
from pathlib import Path

import nearz
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def context():
    """The names that a page may take for granted."""
    random = np.random.default_rng(0)
    points, queries = random.random((200, 2)), random.random((20, 2))
    labels = np.where(points[:, 0] < 0.5, "west", "east")
    given = {"points": points, "X": points, "labels": labels, "y": labels, "targets": points[:, 1]}
    asked = {"queries": queries, "X_test": queries, "more_points": queries, "k": 3}
    return {"nearz": nearz, "index": nearz.Index(points), **given, **asked}


@pytest.mark.parametrize("page", list(filter(snippets, PAGES)), ids=lambda page: page.name)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Not "__main__": the Dask page starts a cluster for 20 million points under that guard.
    names = {"__name__": "snippet", **context()}
    for snippet in snippets(page):
        exec(compile(snippet, str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
