"""What the pictures draw, from Python and from the command line."""

import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.image import imread
from nearz import Classifier, Index, Regressor, plot

GRID = np.array([(x, y) for x in range(4) for y in range(4)], float)


def drawn(figure, label):
    (artist,) = (each for each in figure.axes[0].get_children() if each.get_label() == label)
    return artist


def segments(figure):
    return figure.axes[0].lines[0].get_xydata().reshape(-1, 3, 2)[:, :2]


@pytest.mark.parametrize(
    "space",
    [
        {},
        {"metric": "manhattan"},
        {"metric": "chebyshev"},
        {"metric": "minkowski", "p": 3},
        {"metric": "haversine"},
    ],
)
def test_the_ball_passes_through_the_last_neighbour(rng, space):
    points, query = rng.uniform(20, 70, (100, 2)), [50, 40]
    distances, ids = Index(points, **space).query(query, 7)
    figure = plot.neighbors(Index(points, **space), query, 7, dims=(1, 0))
    np.testing.assert_array_equal(drawn(figure, "neighbours").get_offsets(), points[ids, ::-1])
    outline = drawn(figure, "search ball").get_xy()[:, ::-1]
    np.testing.assert_allclose(Index([query], **space).query(outline).distances, distances[-1])


def test_a_radius_draws_all_inside():
    assert len(drawn(plot.neighbors(GRID, [1, 1], radius=1.5), "neighbours").get_offsets()) == 9
    assert len(drawn(plot.neighbors(GRID, [9, 9], 2, radius=1), "neighbours").get_offsets()) == 0


def test_the_edges_are_the_graph_s(rng):
    points = rng.integers(0, 5, (60, 2)).astype(float)  # with many copies
    ends = points[Index(points).graph(2).ids.ravel()]
    expected = np.stack([points.repeat(2, axis=0), ends], axis=1)
    np.testing.assert_array_equal(segments(plot.graph(points, 2)), expected)


def test_an_edge_crosses_the_seam():
    figure = plot.graph(Index([[1, 0], [9, 0]], box=[10, 0]), 1)
    assert segments(figure)[:, :, 0].tolist() == [[1, -1], [9, 11]]


def test_the_curve_is_in_z_order(rng):
    steps = plot.zcurve(rng.permutation(GRID)).axes[0].collections[1].get_segments()
    assert [step[0].tolist() for step in steps[:6]] == [
        [0, 0],
        [0, 1],
        [1, 0],
        [1, 1],
        [0, 2],
        [0, 3],
    ]


def test_the_cells_are_the_leaves(rng, tree):
    index = Index(rng.random((1000, 2)), engine=tree)
    nodes = index.tree()
    boxes = [path.vertices[[0, 2]] for path in plot.cells(index).axes[0].collections[1].get_paths()]
    np.testing.assert_array_equal(boxes, np.stack([nodes.low, nodes.high], 1)[nodes.is_leaf])


def test_an_index_that_was_changed():
    index = Index(GRID)
    index.add([[9, 9], [9, 8]])
    assert "18 points" in plot.cells(index).axes[0].get_title()
    index.remove([0, 16])
    assert drawn(plot.neighbors(index, [9, 9], 1), "neighbours").get_offsets().tolist() == [[9, 8]]
    assert segments(plot.graph(index, 1))[-1].tolist() == [[9, 8], [3, 3]]


@pytest.mark.parametrize("dims", [(0, 1), (1, 0)])
def test_regions_have_their_points_colours(dims):
    axes = plot.regions([[0, 1], [1, 0]], ["a", "b"], 1, dims=dims).axes[0]
    image, colours = axes.images[0].get_array(), axes.collections[0].get_facecolors()
    np.testing.assert_array_equal([image[-1, 0], image[0, -1]], colours[list(dims)])
    assert [text.get_text() for text in axes.get_legend().texts] == ["a", "b"]


def test_scores(rng):
    index, values = Index(rng.random((40, 2))), rng.integers(0, 2, 40)
    chosen = Classifier(index, values).choose_k(9)
    np.testing.assert_array_equal(plot.scores(chosen).axes[0].lines[0].get_ydata(), chosen.scores)
    chosen, axes = Regressor(index, values).choose_k(9), Figure().add_subplot()
    assert plot.scores(chosen, regress=True, ax=axes) is axes.figure
    assert axes.lines[1].get_xydata().tolist() == [[chosen.k, np.sqrt(chosen.scores.min())]]


def keys(figure):
    legend = figure.axes[0].get_legend()
    pairs = zip(legend.texts, legend.legend_handles, strict=True)
    return {text.get_text(): to_rgba(handle.get_color()) for text, handle in pairs}


def dots(figure):
    """The colour of each place in the top layer."""
    layer = figure.axes[0].collections[-1]
    colours = np.broadcast_to(layer.get_facecolors(), (len(layer.get_offsets()), 4))
    return dict(zip(map(tuple, layer.get_offsets().tolist()), map(tuple, colours), strict=True))


def test_clusters_and_outliers_have_their_legend_s_colours():
    points = [(0, 0), (1, 0), (5, 5), (6, 5), (7, 5), (9, 0)]
    figure = plot.clusters(points, [0, 0, 1, 1, 1, -1])
    names = ["0 (2)"] * 2 + ["1 (3)"] * 3 + ["noise (1)"]
    assert dots(figure) == dict(zip(points, map(keys(figure).get, names), strict=True))
    figure = plot.outliers(points, [0, 0, 0, 0, 0, 1])
    assert dots(figure) == {(9, 0): keys(figure)["outliers (1)"]}
    assert list(keys(plot.clusters(points, [-1] * 6))) == ["noise (6)"]


@pytest.mark.parametrize(("count", "last"), [(26, "25"), (45, "15 more")])
def test_many_classes_have_a_colour_each(rng, count, last):
    found = keys(plot.points(rng.random((900, 2)), np.arange(900) % count))
    assert (list(found)[-1], len(set(found.values()))) == (last, min(count, 31))


def test_a_measured_label_gets_a_colour_bar(rng):
    picture, bar = plot.points(rng.random((50, 2)), rng.random(50), label="price").axes
    assert (picture.get_legend(), bar.get_ylabel()) == (None, "price")


def test_many_columns_are_projected(rng):
    points = rng.normal(size=(100, 8)) / 2
    points[:50, 4:] += 4
    across = plot.points(points).axes[0].collections[0].get_offsets()[:, 0]
    assert across[:50].min() > across[50:].max()
    assert plot.points(points, dims=(0, 1)).axes[0].get_xlabel() == "coordinate 0"


def test_a_map_has_a_true_aspect():
    axes = plot.points([[59.9, 0], [60.1, 40]], geographic=True).axes[0]
    assert (axes.get_aspect(), axes.get_xlabel()) == (pytest.approx(2), "longitude (degrees)")
    assert plot.points(GRID * [100, 1], to_scale=True).axes[0].get_aspect() == 1


def test_nothing_is_cut_off_at_the_edge(rng, tmp_path):
    index = Index(rng.random((30_000, 2)) * [10, 3], metric="haversine")
    plot.neighbors(index, [5, 1]).savefig(tmp_path / "a.png")
    image = imread(tmp_path / "a.png")
    assert image[[0, -1]].min() == image[:, [0, -1]].min() == 1


def test_many_points_make_few_shapes(rng):
    index = Index(rng.random((100_000, 2)))
    assert plot.points(index).axes[0].images[0].get_array().sum() == 100_000
    assert 1000 < len(segments(plot.graph(index))) < 10_000
    assert 300 < len(plot.zcurve(index).axes[0].collections[0].get_segments()) < 1500
    assert 50 < len(plot.cells(index).axes[0].collections[0].get_paths()) <= 1500
    assert np.ptp(plot.neighbors(index, [0.5, 0.5]).axes[0].get_xlim()) < 0.1


@pytest.mark.parametrize("points", [[[1, 2]], np.ones((30_000, 2)), GRID * [1, 0]])
def test_degenerate_points(points):
    for picture in (plot.points, plot.graph, plot.zcurve, plot.cells):
        assert np.ptp(picture(points).axes[0].get_ylim()) > 0
    assert np.ptp(plot.neighbors(points, points[0]).axes[0].get_ylim()) > 0


@pytest.mark.parametrize(
    ("options", "title"),
    [
        ("--label kind", "40 points"),
        ("--query -1,0.5,2 -k 3", "3 neighbour(s)"),
        ("--show graph --view -1,2,-1,2", "Edges to the 5 nearest"),
        ("--show zcurve", "The Z-curve through 40 points"),
        ("--show cells --axes c,a", "The k-d tree"),
        ("--show regions --label kind -k auto --standardize", "Decision regions"),
        ("--show regions --label c --regress", "Predictions, k = 5"),
        ("--show scores --label kind", "The best k"),
        ("--show clusters --radius 9 --min-points 2", "1 cluster(s) among 40 points"),
        ("--show outliers -k 3 --deviations 99", "0 outlier(s) among 40 points"),
        ("--show regions --label c", "Predictions, k = 5"),
    ],
)
def test_each_picture_from_the_command_line(nearz, rng, options, title):
    rows = "".join(f"{a},{b},{c},$_{a > b}^$\n" for a, b, c in rng.random((40, 3)))
    assert nearz(f"plot a.csv -o a.svg {options}", a=f"a,b,c,kind\n{rows}").status == 0
    assert title in Path("a.svg").read_text()


def test_png(nearz):
    assert nearz("plot a.npy -o a.PNG", a=GRID).status == 0
    assert Path("a.PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--show neighbors", 2, "--query"),
        ("--query 1,2,3", 2, "needs 2 numbers"),
        ("--show cells --radius 0", 2, "--radius goes with"),
        ("--show clusters", 2, "--radius"),
        ("--show regions", 2, "--label"),
        ("--axes 1,1", 2, "two of"),
        ("--view 1,0,0,1", 1, "left, right"),
        ("--columns 1", 1, "two or more coordinates"),
    ],
)
def test_mistakes_leave_no_file(nearz, options, status, message):
    outcome = nearz(f"plot a.npy -o a.png {options}", a=GRID)
    assert (outcome.status, [path.name for path in Path().iterdir()]) == (status, ["a.npy"])
    assert message in outcome.err


def test_without_matplotlib_the_extra_is_named(nearz, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "nearz.plot")
    monkeypatch.delitem(sys.modules, "nearz.cli.pictures", raising=False)
    assert "pip install 'nearz[plot]'" in nearz("plot a.npy -o a.png", a=GRID).err


def test_no_points_are_not_blamed_on_their_coordinates():
    with pytest.raises(ValueError, match="no points to draw"):
        plot.points(np.empty((0, 2)))
