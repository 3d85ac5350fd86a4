"""Clean a LiDAR scan of stray points, then align a second scan with it by ICP.

    python examples/lidar.py [TARGET SOURCE]

Without files it makes two scans of a hilly site, from slightly different positions.
"""

import sys

import nearz
import numpy as np


def inliers(points: np.ndarray, k: int = 16, deviations: float = 2.0) -> np.ndarray:
    """Flag the points whose neighbours are not unusually far away."""
    spacing = nearz.Index(points).graph(k).distances.mean(axis=1)
    return spacing <= spacing.mean() + deviations * spacing.std()


def align(source: np.ndarray, target: np.ndarray, reach: float = 2.0) -> np.ndarray:
    """Return the 4 x 4 rigid motion that lays `source` on `target`, by iterative closest points."""
    index = nearz.Index(target)
    motion, last_error = np.eye(4), np.inf
    for _ in range(200):
        distances, ids = index.query(moved(source, motion), max_distance=reach)
        matched = ids[:, 0] < len(index)
        if matched.sum() < 3:
            raise SystemExit(f"The scans do not come within {reach} of each other.")
        motion = best_motion(source[matched], target[ids[matched, 0]])
        error = np.square(np.minimum(distances, reach)).mean()
        if error >= last_error * (1 - 1e-5):
            break
        last_error = error
    return motion


def best_motion(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The least-squares fit of matched rows (Kabsch's method)."""
    start, end = source.mean(axis=0, dtype=float), target.mean(axis=0, dtype=float)
    u, _, vt = np.linalg.svd((target - end).T @ (source - start))
    u[:, -1] *= np.sign(np.linalg.det(u @ vt))  # A rotation, never a reflection.
    motion = np.eye(4)
    motion[:3, :3] = u @ vt
    motion[:3, 3] = end - motion[:3, :3] @ start
    return motion


def moved(points: np.ndarray, motion: np.ndarray) -> np.ndarray:
    return points @ motion[:3, :3].T + motion[:3, 3]


def made_up_scan(seed: int, ground: int = 20_000, strays: int = 100) -> np.ndarray:
    """Hills 40 m across, and then birds and dust above them."""
    random = np.random.default_rng(seed)
    x, y = random.uniform(-20, 20, (2, ground + strays))
    z = 3 * np.sin(x / 3) * np.cos(y / 4) + random.normal(0, 0.01, len(x))
    z[ground:] += random.uniform(4, 20, strays)
    return np.column_stack([x, y, z])


def made_up_motion() -> np.ndarray:
    cos, sin = np.cos(np.radians(3)), np.sin(np.radians(3))
    return np.array([[cos, -sin, 0, 0.6], [sin, cos, 0, -0.4], [0, 0, 1, 0.2], [0, 0, 0, 1]])


def main(paths: list[str]) -> None:
    if len(paths) not in (0, 2):
        raise SystemExit(__doc__)
    scans = [nearz.read_points(path) for path in paths]
    scans = scans or [made_up_scan(0), moved(made_up_scan(1), np.linalg.inv(made_up_motion()))]
    target, source = (scan[inliers(scan)] for scan in scans)
    print(f"Removed {len(scans[0]) - len(target)} and {len(scans[1]) - len(source)} stray points.")
    print("The motion from source to target:")
    np.savetxt(sys.stdout, align(source, target), "%9.4f")


if __name__ == "__main__":
    main(sys.argv[1:])
