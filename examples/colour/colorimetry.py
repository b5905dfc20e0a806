"""Five steps of a colour pipeline, each a thin call of the colour-science library."""

import colour
import numpy as np

BANDS = colour.SpectralShape(400, 700, 10)
OBSERVER = colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"].copy().align(BANDS)
DAYLIGHT = colour.SDS_ILLUMINANTS["D65"].copy().align(BANDS)


def _named(names, triples):
    return dict(zip(names, np.transpose(triples), strict=True))


def to_lab(X, Y, Z):
    return _named("Lab", colour.XYZ_to_Lab(np.column_stack([X, Y, Z])))


def from_lab(L, a, b):
    return _named("XYZ", colour.Lab_to_XYZ(np.column_stack([L, a, b])))


def difference(L1, a1, b1, L2, a2, b2):
    first, second = np.column_stack([L1, a1, b1]), np.column_stack([L2, a2, b2])
    return {"dE": np.atleast_1d(colour.delta_E(first, second, method="CIE 2000"))}


def tristimulus(reflectance, power):
    """Of one surface under daylight of some power, relative to white."""
    light = DAYLIGHT.copy()
    light.values = power * DAYLIGHT.values
    return _named("XYZ", colour.msds_to_XYZ(reflectance, OBSERVER, light, method="Integration", shape=BANDS))


def protanomaly(red, green, blue, severity):
    """Linear RGB as it looks with weak red cones, by the model of Machado and others (2009)."""
    matrix = colour.matrix_cvd_Machado2009("Protanomaly", severity)
    return _named(["red", "green", "blue"], matrix @ [red, green, blue])


def into_srgb(X, Y, Z):
    """The colour that a display shows: clipped in linear sRGB."""
    space = colour.RGB_COLOURSPACES["sRGB"]
    linear = np.clip(colour.XYZ_to_RGB(np.column_stack([X, Y, Z]), space), 0, 1)
    return _named("XYZ", colour.RGB_to_XYZ(linear, space))
