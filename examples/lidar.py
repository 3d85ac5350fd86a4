"""Clean a LiDAR scan of stray points, split it into pieces, and align a second scan with it.

    python examples/lidar.py [TARGET SOURCE]

Without files it makes two scans of a hilly site, from slightly different positions.
"""

import sys

import nearz
import numpy as np


def inliers(points: np.ndarray, k: int = 16, deviations: float = 2.0) -> np.ndarray:
    """Flag the points whose neighbours are neither unusually far away nor all on one spot.

    Scanners often record each beam that never came back as a point at the origin.
    """
    spacing = nearz.Index(points).mean_distances(k)
    return (spacing > 0) & (spacing <= spacing.mean() + deviations * spacing.std())


def pieces(points: np.ndarray, radius: float = 0.5, min_points: int = 5) -> np.ndarray:
    """Return the sizes of the scan's connected pieces, largest first."""
    labels = nearz.Index(points).clusters(radius, min_points).labels
    return np.sort(np.bincount(labels[labels >= 0]))[::-1]


def align(source: np.ndarray, target: np.ndarray, reach: float = 1.0) -> np.ndarray:
    """Return the 4 x 4 rigid motion that lays `source` on `target`, by point-to-plane ICP."""
    index = nearz.Index(target)
    planes = index.normals(32).normals
    motion = np.eye(4)
    for _ in range(50):
        points = moved(source, motion)
        ids = index.query(points, max_distance=reach).ids[:, 0]
        matched = ids < len(index)
        if matched.sum() < 6:
            raise SystemExit(f"The scans do not come within {reach} of each other.")
        step = best_step(points[matched], target[ids[matched]], planes[ids[matched]])
        motion = step @ motion
        if np.abs(moved(points, step) - points).max() < reach / 1000:
            break
    return motion


def best_step(points: np.ndarray, matches: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """The small motion that brings the points nearest to their matches' planes."""
    centre = points.mean(axis=0)  # Turning about a far origin would be ill-conditioned.
    effects = np.hstack([np.cross(points - centre, planes), planes])
    gaps = ((matches - points) * planes).sum(axis=1)
    turn, shift = np.split(np.linalg.lstsq(effects, gaps, rcond=None)[0], 2)
    half = np.cross(np.eye(3), turn / 2)
    step = np.eye(4)
    step[:3, :3] = np.linalg.solve(np.eye(3) - half, np.eye(3) + half)  # Cayley: a true rotation.
    step[:3, 3] = centre + shift - step[:3, :3] @ centre
    return step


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
    sizes = pieces(target)
    print(f"Pieces of the target: {len(sizes)}, the largest of {sizes[:3].tolist()} points.")
    print("The motion from source to target:")
    np.savetxt(sys.stdout, align(source, target), "%9.4f")


if __name__ == "__main__":
    main(sys.argv[1:])
