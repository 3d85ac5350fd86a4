"""Files in and out.

Reading has three steps:

1. `formats` opens a file as a `Table`: its cells as they are stored, and what it declares. Text
   goes through `layout`, `records` and `text`; vectors and geometries through `point_columns`.
2. `columns` chooses the coordinates, by the user's options or else by `evidence`.
3. `points` checks their values.

For prediction, `features` takes the place of `evidence`. `writers` streams lists of neighbours back
out, `annotated` and `annotated_clouds` write a table's rows with new columns, and `saved` keeps
what was learnt of a table inside an index file.
"""

from nearz.io.points import read_points

__all__ = ["read_points"]
