"""Write the tables of the examples for PC601 to PC605, PC706 and PC707."""

from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent


def save(name, digits=6, **columns):
    rows = np.column_stack(list(columns.values()))
    np.savetxt(HERE / name, rows, fmt=f"%.{digits}g", delimiter=",", header=",".join(columns), comments="")


def fin_tip(cells, m, first_order_tip=False):
    """Finite differences for T'' = m**2 T with T(0) = 1 and an insulated tip: T(1) = 1 / cosh(m)."""
    n = cells + 1
    matrix = np.eye(n, k=-1) + np.eye(n, k=1) - (2 + (m / cells) ** 2) * np.eye(n)
    matrix[0] = np.eye(n)[0]
    matrix[-1, -2:] = (1, -1) if first_order_tip else (2, matrix[-1, -1])
    return np.linalg.solve(matrix, np.eye(n)[0])[-1]


def study(name, cells, m, **options):
    save(name, 10, cells=cells, tip=[fin_tip(n, m, **options) for n in cells])


def main():
    study("PC706/fine.csv", [16, 32, 64], m=4)
    study("PC706/coarse.csv", [2, 3, 4], m=4)
    study("PC707/ghost-node.csv", [10, 20, 40, 80], m=1)
    study("PC707/one-sided.csv", [10, 20, 40, 80], m=1, first_order_tip=True)

    random = np.random.default_rng(0)
    q, thickness = random.uniform(1e3, 1e5, 300), random.uniform(0.01, 0.1, 300)
    cool = q * thickness < 3000  # nobody simulated a thick wall under a high flux
    save("PC602/train.csv", 3, q=q[cool], L=thickness[cool])

    q = random.uniform(0, 100, 150)
    measured = 300 + q / 2 + random.normal(0, 1, 150)
    save("PC604/clean.csv", 5, q=q, T=measured)
    save("PC604/fouling.csv", 5, q=q, T=measured + q * np.linspace(0, 0.15, 150))
    save("PC605/measured.csv", 5, q=q, T=measured)


if __name__ == "__main__":
    main()
