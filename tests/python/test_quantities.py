"""A number with a unit is refused wherever the unit would be dropped."""

import astropy.units
import nearz
import numpy as np
import pandas as pd
import pint
import pytest

POINTS = np.arange(8.0).reshape(4, 2)
INDEX = nearz.Index(POINTS)
MODEL = nearz.Regressor(INDEX, np.arange(4))
CALLS = {
    "points": lambda unit: nearz.Index(POINTS * unit),
    "rows": lambda unit: nearz.Index(list(POINTS * unit)),
    "cells": lambda unit: INDEX.query([[1 * unit, 2 * unit]]),
    "box": lambda unit: nearz.Index(POINTS, box=9 * unit),
    "p": lambda unit: nearz.Index(POINTS, metric="minkowski", p=3 * unit),
    "queries": lambda unit: INDEX.query(POINTS * unit),
    "k": lambda unit: INDEX.query(POINTS, 1 * unit),
    "query": lambda unit: INDEX.query(POINTS, max_distance=1 * unit),
    "graph": lambda unit: INDEX.graph(1, max_distance=1 * unit),
    "sparse_graph": lambda unit: INDEX.sparse_graph(1, radius=1 * unit),
    "count": lambda unit: INDEX.count(None, 1 * unit),
    "within": lambda unit: INDEX.within(None, np.ones(4) * unit),
    "pairs": lambda unit: INDEX.pairs(1 * unit),
    "count_pairs": lambda unit: INDEX.count_pairs([1 * unit, 2 * unit]),
    "weights": lambda unit: INDEX.count_pairs(1, weights=np.ones(4) * unit),
    "in_box": lambda unit: INDEX.in_box(0, POINTS[3] * unit),
    "add": lambda unit: nearz.Index(POINTS).add(POINTS * unit),
    "targets": lambda unit: nearz.Regressor(INDEX, np.ones(4) * unit),
    "predict": lambda unit: MODEL.predict(None, radius=1 * unit),
    "morton": lambda unit: nearz.morton.argsort(POINTS * unit),
}


# pint turns degrees into radians when it is asked for a float.
@pytest.mark.parametrize("unit", [astropy.units.km, pint.Unit("degree")], ids=["astropy", "pint"])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_unit_is_refused(call, unit):
    with pytest.raises(ValueError, match=f"has the unit {unit}"):
        call(unit)


def test_what_only_looks_like_a_unit_is_accepted():
    ratio = (3 * astropy.units.km) / (1 * astropy.units.km)
    assert INDEX.count(POINTS[0], ratio) == 2
    frame = pd.DataFrame(POINTS, columns=["unit", "units"])
    assert nearz.Index(frame).query(frame.iloc[2]).ids == 2
