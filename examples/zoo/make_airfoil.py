"""Prints the airfoil's training range, and writes its golden vectors.

NeuralFoil ships the mean and covariance of its training inputs, and no box. The range is the mean plus or
minus two standard deviations of each of our inputs. The golden vectors are the network's own answers.
"""

from importlib.resources import files
from pathlib import Path

import numpy as np
from airfoil.network import AFT_SHARE, predict


def training_range():
    statistics = np.load(files("neuralfoil") / "nn_weights_and_biases" / "scaled_input_distribution.npz")
    mean, covariance = statistics["mean_inputs_scaled"], statistics["cov_inputs_scaled"]
    # The network's inputs 0 to 15 are the upper and lower weights, 18 is sin(2 alpha), 21 a scaled log Re.
    sides = np.block(
        [[1 - AFT_SHARE, AFT_SHARE, np.ones((8, 1))], [1 - AFT_SHARE, AFT_SHARE, -np.ones((8, 1))]]
    )
    ours = np.vstack([np.linalg.pinv(sides) @ np.eye(len(mean))[:16], np.eye(len(mean))[[18, 21]]])
    deviation = np.sqrt(np.diag(ours @ covariance @ ours.T))
    front, aft, thickness, sine, log_re = (ours @ mean + np.outer([-2, 2], deviation)).T
    alpha, reynolds = np.degrees(np.arcsin(sine)) / 2, np.exp(12.5 + 3.5 * log_re)
    return {"camber_front": front, "camber_aft": aft, "thickness": thickness, "alpha": alpha, "Re": reynolds}


if __name__ == "__main__":
    for name, (low, high) in training_range().items():
        print(f"{name} = [{low:.3g}, {high:.3g}]")
    inputs = {
        "camber_front": [0, 0.05, 0.03, -0.05, 0.02, 0.04],
        "camber_aft": [0, 0.05, 0.04, 0.05, -0.04, 0],
        "thickness": [0.15, 0.13, 0.17, 0.2, 0.15, 0.18],
        "alpha": [4, 0, 2, -3, 6, -5],
        "Re": [1e6, 3e6, 2e6, 5e6, 1e7, 1e6],
    }
    table = {**inputs, **predict(**{name: np.array(values) for name, values in inputs.items()})}
    path = Path(__file__).parent / "airfoil" / "golden.csv"
    np.savetxt(path, np.column_stack([*table.values()]), "%.7g", ",", header=",".join(table), comments="")
