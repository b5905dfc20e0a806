"""A plate-fin heat sink in a duct, cooled by laminar forced convection. SI units throughout.

The Nusselt number is the composite model of Teertstra, Yovanovich and Culham, which blends fully developed
and developing flow between plates. The pressure drop adds entry and exit losses to the apparent friction of
Muzychka and Yovanovich. Air has constant properties and radiation is left out, so power changes neither.
"""

import numpy as np

WIDTH, LENGTH, BASE, FIN, FINS = 0.06, 0.08, 0.004, 0.001, 16
GAP = (WIDTH - FINS * FIN) / (FINS - 1)
OPEN = 1 - FINS * FIN / WIDTH
"""The share of the duct's section that the air passes through."""

DENSITY, VISCOSITY, CONDUCTIVITY, PRANDTL = 1.177, 1.568e-5, 0.0263, 0.707
"""Air at 300 K. The viscosity is the kinematic one."""


def resistance(speed, height, k):
    """From the base to the incoming air, in K/W."""
    reynolds = speed / OPEN * GAP / VISCOSITY * GAP / LENGTH
    developed = reynolds * PRANDTL / 2
    developing = 0.664 * np.sqrt(reynolds) * np.cbrt(PRANDTL) * np.sqrt(1 + 3.65 / np.sqrt(reynolds))
    h = (developed**-3 + developing**-3) ** (-1 / 3) * CONDUCTIVITY / GAP
    fin = height * np.sqrt(2 * h / (k * FIN))
    area = (FINS - 1) * LENGTH * (GAP + 2 * height * np.tanh(fin) / fin)
    return 1 / (h * area) + BASE / (k * WIDTH * LENGTH)


def pressure_drop(speed, height):
    """Across the fins, in Pa."""
    velocity, aspect = speed / OPEN, GAP / height
    diameter = 2 * GAP * height / (GAP + height)
    reynolds = velocity * diameter / VISCOSITY
    developed = np.polyval([-6.089, 22.954, -40.829, 46.721, -32.527, 24], aspect)
    friction = np.hypot(3.44 * np.sqrt(diameter * reynolds / LENGTH), developed) / reynolds
    losses = 0.42 * (1 - OPEN**2) + 4 * friction * LENGTH / diameter + (1 - OPEN**2) ** 2
    return losses * DENSITY * velocity**2 / 2


def heat_sink(speed, height, k, power):
    return {"R": resistance(speed, height, k), "dp": pressure_drop(speed, height)}
