"""Find the nearest station to each of some places, by latitude and longitude.

    python examples/stations.py [STATIONS PLACES]

Each file has a latitude and a longitude column, in degrees. Without files it makes up stations.
"""

import sys

import nearz
import numpy as np

# Plain distances between degrees go wrong across the date line and near the poles.
PLACES = np.array([[48.86, 2.35], [-16.8, 179.99], [89.9, 0.0]])
NEARBY = 100_000  # metres


def made_up_stations(count: int = 50_000) -> np.ndarray:
    """Spread evenly over the globe."""
    north, east = np.random.default_rng(0).uniform(-1, 1, (2, count))
    return np.column_stack([np.degrees(np.arcsin(north)), 180 * east])


def main(paths: list[str]) -> None:
    if len(paths) not in (0, 2):
        raise SystemExit(__doc__)
    stations, places = map(nearz.read_points, paths) if paths else (made_up_stations(), PLACES)

    index = nearz.Index(stations, metric="haversine")
    metres, ids = index.query(places, k=1)
    counts = index.count(places, NEARBY)

    print(f" latitude  longitude  station        km  within {NEARBY // 1000} km")
    for row in zip(*places.T, ids[:, 0], metres[:, 0] / 1000, counts, strict=True):
        print("{:9.4f} {:10.4f} {:8} {:9.3f} {:14}".format(*row))


if __name__ == "__main__":
    main(sys.argv[1:])
