"""Files in and out.

Reading has three steps: `formats` opens a file as a `Table`, `columns` chooses its coordinates,
and `points` checks their values. `writers` streams search results back out, and `saved` keeps what
was learnt of a table inside an index file.
"""

from nearz.io.points import read_points

__all__ = ["read_points"]
