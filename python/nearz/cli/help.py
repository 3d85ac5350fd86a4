"""What --help says about each command."""

FILES = (
    "CSV, TSV or space-separated text, Parquet or a folder of it, .npy, .fvecs, XYZ, PTS, PLY, "
    "PCD, LAS or LAZ, gzipped or not, or a saved .nearz index; - is standard input"
)
_NEIGHBORS = """\
The result is CSV with the header query,rank,neighbor,distance. Rows count from
0 and ranks from 1. Columns named like latitude and longitude are measured on
the globe, in metres, and RA and Dec on the sky, in degrees; see --unit."""
_PREDICTIONS = """\
Prints {}.
Without TEST, each row is predicted from the others (leave-one-out). If TEST
has no labels, its predictions are printed as CSV instead. All columns but the
label and ids are features: text is a category, and blanks are filled in."""
_COPY = """\
The output is the rows of {}, whole and in order, with these columns added:
{}"""

# The operands, a summary, details and examples.
COMMANDS = {
    "graph": (
        "POINTS",
        "find each point's nearest neighbours in its file",
        _NEIGHBORS,
        """\
  nearz graph points.csv                     5 neighbours of every row
  nearz graph scan.laz -k 16 -o graph.npz    as arrays, for NumPy
  nearz graph shops.csv -k 1 --id name       each shop's nearest shop, by name
  nearz graph survey.tsv --columns east,north --skip-invalid""",
    ),
    "query": (
        "POINTS QUERIES",
        "find the points nearest to each row of a second file",
        _NEIGHBORS,
        """\
  nearz query stops.csv homes.csv -k 1 --id name -o nearest.csv
  nearz query stops.csv homes.csv --radius 500       every stop within 500
  nearz query stops.csv homes.csv --radius 500 -k 3  at most 3 of them
  echo 1.5,2.5 | nearz query points.csv -            one query from a pipe""",
    ),
    "join": (
        "POINTS QUERIES",
        "add to each row of QUERIES the columns of its nearest row in POINTS",
        _COPY.format("QUERIES", "distance, and all of POINTS'. They are empty without a match."),
        """\
  nearz join stops.csv homes.csv -o homes_with_stop.csv
  nearz join stops.csv homes.csv --radius 500 -k all    a row for each stop in reach
  nearz join gaia.parquet mine.csv --radius 1 --unit arcsec --mutual""",
    ),
    "clusters": (
        "POINTS --radius R",
        "group the points that are linked by short steps (DBSCAN)",
        _COPY.format("POINTS", "cluster, which counts from 0 and is -1 for noise."),
        """\
  nearz clusters trees.laz --radius 0.5 --min-points 10 -o grouped.laz
  nearz clusters galaxies.npy --radius 0.2 --box 100    friends-of-friends""",
    ),
    "normals": (
        "POINTS",
        "estimate the direction of the surface at each point",
        _COPY.format("POINTS", "nx, ny, nz and curvature, from a plane through its neighbours."),
        """\
  nearz normals scan.ply -o with_normals.ply
  nearz normals scan.pcd -k 30 --radius 0.1 --toward 0,0,0 -o with_normals.ply""",
    ),
    "outliers": (
        "POINTS",
        "mark or remove the points that are far from their neighbours",
        _COPY.format("POINTS", "mean_distance, to the k nearest, and outlier, which is 1 or 0."),
        """\
  nearz outliers scan.laz --remove -o clean.laz
  nearz outliers readings.csv -k 8 --deviations 3""",
    ),
    "classify": (
        "TRAIN [TEST] --label COLUMN",
        "predict a label by the vote of the nearest rows",
        _PREDICTIONS.format("the accuracy and a confusion table"),
        """\
  nearz classify iris.data --label 5 -k auto
  nearz classify known.csv new.csv --label kind --ignore notes -o predicted.csv""",
    ),
    "regress": (
        "TRAIN [TEST] --label COLUMN",
        "predict a number by the mean of the nearest rows",
        _PREDICTIONS.format("RMSE and R^2"),
        """\
  nearz regress sales.csv --label price -k auto
  nearz regress gauges.csv towns.csv --label rain --weights distance""",
    ),
    "build": (
        "POINTS -o FILE.nearz",
        "save an index, for the other commands to use in place of the points",
        "The file keeps the metric, the column names, the row numbers, --id and --label.\n"
        "With --label, the columns are prepared as for classify and regress.",
        """\
  nearz build stops.csv --id name -o stops.nearz
  nearz query stops.nearz homes.csv -k 1""",
    ),
    "info": (
        "POINTS",
        "describe the points and their index",
        "Prints their number, range and metric, and the engine and size of the index.",
        """\
  nearz info scan.ply
  nearz info points.csv --tree --engine kdtree
  nearz info stops.nearz --depth 1""",
    ),
    "plot": (
        "POINTS -o PICTURE",
        "draw the points, a search, the index, clusters or a classifier",
        """\
  points     the points, coloured by --label if it is given (the default)
  neighbors  the neighbours of --query, and its search ball
  graph      an edge from each point to its k nearest
  zcurve     the Z-curve through the points
  cells      the cells of the k-d tree
  clusters   the clusters for --radius and --min-points
  outliers   the outliers for -k and --deviations
  regions    what each place would be predicted as, for --label
  scores     the leave-one-out score against k, for --label""",
        """\
  nearz plot points.csv --query 1.5,-2 -k 8 -o search.png
  nearz plot scan.laz --show cells -o cells.svg
  nearz plot iris.data --label 5 --axes 3,4 --show regions -o regions.png""",
    ),
}

OVERVIEW = "\n".join(
    [
        "usage: nearz COMMAND FILE... [options]\n",
        "Exact nearest neighbours of the points in a file.\n\ncommands:",
        *(f"  {name:<10}{summary}" for name, (_, summary, _, _) in COMMANDS.items()),
        "\nexamples:",
        *(examples.partition("\n")[0] for *_, examples in COMMANDS.values()),
        "\nnearz COMMAND --help lists a command's options, and nearz --version the version.\n",
    ]
)
