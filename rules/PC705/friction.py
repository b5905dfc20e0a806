"""The Darcy friction factor of a rough pipe: Colebrook's equation solved in two ways, and an explicit fit."""

import numpy as np


def by_iteration(Re, roughness):
    x = np.full_like(Re, 7.0)  # 1/sqrt(f)
    for _ in range(30):
        x = -2 * np.log10(roughness / 3.7 + 2.51 * x / Re)
    return {"f": x**-2}


def by_newton(Re, roughness):
    x = np.full_like(Re, 7.0)
    for _ in range(5):
        inner = roughness / 3.7 + 2.51 * x / Re
        x -= (x + 2 * np.log10(inner)) / (1 + 2 * 2.51 / (Re * inner * np.log(10)))
    return {"f": x**-2}


def haaland(Re, roughness):
    return {"f": (-1.8 * np.log10((roughness / 3.7) ** 1.11 + 6.9 / Re)) ** -2}
