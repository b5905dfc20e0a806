"""Write the data of the examples for the balances, the conditions, PC301, PC305, PC404 and PC504."""

from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


def save(rules: str, name: str, **columns: np.ndarray) -> None:
    table = np.column_stack([column.ravel() for column in np.broadcast_arrays(*columns.values())])
    for rule in rules.split():
        (HERE / rule).mkdir(exist_ok=True)
        np.savetxt(HERE / rule / name, table, "%.7g", ",", header=",".join(columns), comments="")


def solve(x: np.ndarray, stencil: list[float], load: float, ends: tuple[float, float | None]) -> np.ndarray:
    """A three-point scheme with fixed ends. None stands for an insulated one."""
    matrix = sum(weight * np.eye(len(x), k=shift) for shift, weight in enumerate(stencil, -1))
    matrix[0] = np.eye(len(x))[0]
    right = np.r_[ends[0], np.full(len(x) - 1, load)]
    if ends[1] is None:
        matrix[-1, -2] += stencil[2]
    else:
        matrix[-1], right[-1] = np.eye(len(x))[-1], ends[1]
    return np.linalg.solve(matrix, right)


def rod(k: float, q: float, ends: tuple[float, float | None]) -> dict[str, np.ndarray]:
    """-k u'' = q on 0.1 m."""
    x = np.linspace(0, 0.1, 21)
    return {"x": x, "u": solve(x, [each * k / x[1] ** 2 for each in (-1, 2, -1)], q, ends)}


def heated(k: float = 45, ends: tuple[float, float | None] = (300, 350)) -> dict[str, np.ndarray]:
    solved = rod(k, 2e6, ends)
    return {"x": solved["x"], "T": solved["u"]}


def layer(upwind: bool) -> dict[str, np.ndarray]:
    """c' = 0.005 c''. At a cell Peclet number of 10, central differences wiggle."""
    x = np.linspace(0, 1, 21)
    convection = np.array([-1, 1, 0] if upwind else [-0.5, 0, 0.5]) / x[1]
    return {"x": x, "c": solve(x, list(convection + 0.005 * np.array([-1, 2, -1]) / x[1] ** 2), 0, (0, 1))}


def carried(loss: float = 0, height: float = 1, wraps: bool = True) -> dict[str, np.ndarray]:
    """A hump on 24 cells, carried to the right by the upwind scheme."""
    x = (np.arange(24) + 0.5) / 24
    frames = [1 + height * np.cos(2 * np.pi * x)]
    for _ in range(5):
        before = np.roll(frames[-1], 1)
        before[0] *= wraps
        frames.append((1 - loss) * (frames[-1] - 0.8 * (frames[-1] - before)))
    return {"t": 0.8 / 24 * np.arange(6)[:, None], "x": x, "c": np.array(frames)}


def channel(leak: float) -> dict[str, np.ndarray]:
    """Poiseuille flow that loses a share of its flux along the way."""
    x, y = np.linspace(0, 1, 7)[:, None], np.linspace(0, 1, 9)
    return {"x": x, "y": y, "u": 6 * y * (1 - y) * (1 - leak * x), "v": 0 * x, "p": -0.12 * x}


def hanging(gravity: float) -> dict[str, np.ndarray]:
    """A steel bar, held at its top, that stretches under its own weight."""
    solved = rod(2e11, 7850 * gravity, (0, None))
    return {"x": solved["x"], "ux": solved["u"]}


if __name__ == "__main__":
    save("PC101 PC102", "tight.csv", **channel(0))
    save("PC101 PC102", "leaking.csv", **channel(0.3))
    save("PC103 PC201 PC301 PC504", "rod.csv", **heated())
    save("PC305", "rod.csv", **heated(ends=(300, None)))
    save("PC305", "wrong-k.csv", **heated(46.5, (300, None)))
    save("PC103 PC301", "wrong-k.csv", **heated(k=30))
    save("PC201", "wrong-end.csv", **heated(ends=(300, 355)))
    save("PC204", "insulated.csv", **heated(ends=(300, None)))
    save("PC204", "held.csv", **heated())
    save("PC104", "bar.csv", **hanging(9.81))
    save("PC104", "feet.csv", **hanging(32.2))
    save("PC105 PC106 PC202 PC205", "hump.csv", **carried())
    save("PC105 PC106", "leaking.csv", **carried(loss=0.01))
    save("PC202", "lower.csv", **carried(height=0.8))
    save("PC205", "open.csv", **carried(wraps=False))
    save("PC404", "upwind.csv", **layer(upwind=True))
    save("PC404", "central.csv", **layer(upwind=False))
