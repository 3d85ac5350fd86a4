"""The main job: the exact k-NN graph of a million points, checked against brute force."""

from time import perf_counter

import nearz
import numpy as np

COUNT = 1_000_000
K = 8
CHECKED = 20


def main() -> None:
    random = np.random.default_rng(0)
    points = random.uniform(0, 10_000, (COUNT, 3))
    print(f"nearz {nearz.__version__} ({nearz.instruction_set()})")
    print(f"The {K} nearest neighbours of each of {COUNT:,} random points in 3-D\n")

    start = perf_counter()
    index = nearz.Index(points)
    built = perf_counter()
    distances, ids = index.graph(K)
    searched = perf_counter()
    print(f"  build   {built - start:6.3f} s   {index.engine} index, {index.nbytes / 1e6:.0f} MB")
    print(f"  search  {searched - built:6.3f} s   {ids.size:,} neighbours\n")

    print("  point  nearest three (distance)")
    for row in range(3):
        nearest = (f"{ids[row, rank]:6} ({distances[row, rank]:5.1f})" for rank in range(3))
        print(f"  {row:5} ", "  ".join(nearest))

    for row in random.choice(COUNT, CHECKED, replace=False):
        squares = np.square(points - points[row]).sum(axis=1)
        squares[row] = np.inf
        expected = np.argpartition(squares, range(K))[:K]
        if (ids[row] != expected).any() or (distances[row] != np.sqrt(squares[expected])).any():
            raise SystemExit(f"Row {row} differs from brute force.")
    print(f"\n{CHECKED} random rows equal a brute-force search, bit for bit.")


if __name__ == "__main__":
    main()
