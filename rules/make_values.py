"""Write the data of the examples for PC401 to PC405, PC451 to PC453, PC501 to PC503 and PC701 to PC704."""

from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


def save(rules: str, name: str, columns: dict[str, np.ndarray]) -> None:
    for rule in rules.split():
        (HERE / rule).mkdir(exist_ok=True)
        table = np.column_stack(list(columns.values()))
        np.savetxt(HERE / rule / name, table, "%.6g", ",", header=",".join(columns), comments="")


def front(central: bool, courant: float, steps: int) -> np.ndarray:
    """A step from 1 to 0, carried along by forward Euler. Only upwinding with Courant <= 1 is stable."""
    c = 1.0 * (np.arange(21) < 5)
    with np.errstate(all="ignore"):
        for _ in range(steps):
            c[1:-1] -= courant * ((c[2:] - c[:-2]) / 2 if central else c[1:-1] - c[:-2])
    return c


def rod(k: float, points: int = 21) -> dict[str, np.ndarray]:
    """The warming of a rod with cold ends: -k T'' = 1000 sin(pi x), by finite differences."""
    x = np.linspace(0, 1, points)
    matrix = (2 * np.eye(points - 2) - np.eye(points - 2, k=1) - np.eye(points - 2, k=-1)) * k / x[1] ** 2
    return {"x": x, "rise": np.pad(np.linalg.solve(matrix, 1000 * np.sin(np.pi * x[1:-1])), 1)}


def pipes(seed: int, count: int) -> dict[str, np.ndarray]:
    """Haaland's friction factor."""
    reynolds, roughness = 10 ** np.random.default_rng(seed).uniform([4, -5], [7, -2], (count, 2)).T
    friction = (-1.8 * np.log10((roughness / 3.7) ** 1.11 + 6.9 / reynolds)) ** -2
    return {"Re": reynolds, "roughness": roughness, "f": friction}


def main() -> None:
    x = np.linspace(0, 1, 21)
    upwind, central = front(False, 0.5, 12), front(True, 0.5, 12)
    save("PC401 PC403", "upwind.csv", {"x": x, "c": upwind})
    save("PC401", "central.csv", {"x": x, "c": central})
    save("PC403", "diverged.csv", {"x": x, "c": front(False, 3, 2000)})
    for name, c in (("upwind.csv", upwind), ("central.csv", central)):
        save("PC402", name, {"x": x, "rho [kg/m3]": 1000 - 998.8 * c})
    save("PC405", "upwind.csv", {"x": x, "fuel": upwind, "air": 1 - upwind})
    save("PC405", "mixed-schemes.csv", {"x": x, "fuel": upwind, "air": 1 - central})
    save("PC503", "stable.csv", {"x": x, "u [m/s]": upwind})
    save("PC503", "diverging.csv", {"x": x, "u [m/s]": front(False, 3, 30)})

    rise = rod(10)["rise"]
    save("PC501", "rod.csv", {"x": x, "T [degC]": 20 + rise})
    save("PC502", "rod.csv", {"x": x, "T": 293.15 + rise})
    save("PC701 PC703 PC704", "fine.csv", rod(10, 41))
    save("PC701 PC703 PC704", "rod.csv", rod(10))
    save("PC701", "softer.csv", rod(9.5))
    save("PC704", "spike.csv", {"x": x, "rise": rise * np.where(np.arange(21) == 10, 1.025, 1)})
    (HERE / "PC702").mkdir(exist_ok=True)
    for name, solved in {"fine.csv": rod(10, 41), "rod.csv": rod(10), "softer.csv": rod(9.5)}.items():
        (HERE / "PC702" / name).write_text(f"name,value,unit\npeak_rise,{solved['rise'].max():.6g},K\n")

    train, fresh = pipes(0, 20), pipes(1, 6)
    save("PC451 PC452 PC453", "train.csv", train)
    save("PC451", "failed-run.csv", {**train, "f": np.where(np.arange(20) == 13, -1, train["f"])})
    save("PC452", "one-seed.csv", {name: np.tile(column[:10], 2) for name, column in train.items()})
    save("PC453", "fresh.csv", fresh)
    save("PC453", "leaked.csv", {name: np.r_[column[:4], train[name][:2]] for name, column in fresh.items()})


if __name__ == "__main__":
    main()
