"""Files in and out.

Reading has three steps:

1. `formats` opens a file as a `Table`: its cells as they are stored, and what it declares. Text
   goes through `layout`, `records` and `text`; vectors and geometries through `point_columns`.
2. `columns` chooses the coordinates, by the user's options or else by `evidence`.
3. `points` checks their values.

`writers` streams search results back out, and `saved` keeps what was learnt of a table inside an
index file.
"""

from nearz.io.points import read_points

__all__ = ["read_points"]
