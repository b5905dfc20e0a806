"""The one test of a reader: every value lies where the writer put it."""

import numpy as np


def assert_placed(frame, name, formula, rtol=1e-5):
    """`formula` takes x, y and z. An axis that was dropped is at 0."""
    field, geometry = frame.fields[name], frame.geometry
    places = dict(zip(geometry.axes, geometry.coordinates(field.on).T, strict=True))
    expected = formula(*(places.get(axis, 0.0) for axis in "xyz"))
    assert field.values.shape == field.shape
    np.testing.assert_allclose(field.values.reshape(np.shape(expected)), expected, rtol=rtol, atol=1e-6)
    rows = [field.read(slice(row, row + 1)) for row in range(field.shape[0])]
    np.testing.assert_array_equal(np.concatenate(rows), field.values)


def linear(x, y, z):
    return 300 + x + 10 * y + 100 * z
