"""Trains the surrogate, and writes surrogate.onnx, train.csv and test.csv beside this file."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from physics import heat_sink
from scipy.stats import qmc
from sklearn.neural_network import MLPRegressor

HERE = Path(__file__).parent
DOMAIN = {"speed": (1, 5), "height": (0.015, 0.05), "k": (120, 400), "power": (10, 100)}
OUTPUTS = ("R", "dp")


def simulate(ranges, rows, seed):
    inputs = qmc.scale(
        qmc.LatinHypercube(len(ranges), rng=seed).random(rows), *np.transpose([*ranges.values()])
    )
    inputs = inputs.round(5)
    return inputs, np.column_stack(list(heat_sink(*inputs.T).values()))


def save(path, *columns, names=(*DOMAIN, *OUTPUTS)):
    np.savetxt(path, np.column_stack(columns), "%.8g", ",", header=",".join(names), comments="")


def train(inputs, outputs, weights=(1, 1), rounds=1, **settings):
    """The steps of the graph, and the loss after each round of L-BFGS.

    Both sides are standardised logarithms, in which power laws are straight. `weights` are those of the
    outputs in the loss.
    """
    x, y = np.log(inputs), np.log(outputs)
    scale = y.std(0) / np.sqrt(weights)
    network = MLPRegressor(
        hidden_layer_sizes=(16, 16), activation="tanh", solver="lbfgs", warm_start=True, **settings
    )
    losses = [network.fit((x - x.mean(0)) / x.std(0), (y - y.mean(0)) / scale).loss_ for _ in range(rounds)]
    steps = [("Log",), ("Sub", x.mean(0)), ("Div", x.std(0))]
    for matrix, bias in zip(network.coefs_, network.intercepts_, strict=True):
        steps += [("MatMul", matrix), ("Add", bias), ("Tanh",)]
    return [*steps[:-1], ("Mul", scale), ("Add", y.mean(0)), ("Exp",)], losses


def export(steps, path):
    nodes, constants, value = [], [], "inputs"
    for index, (operator, *arrays) in enumerate(steps):
        own = [numpy_helper.from_array(np.float32(array), f"constant{index}") for array in arrays]
        result = "outputs" if index == len(steps) - 1 else f"step{index}"
        nodes.append(helper.make_node(operator, [value, *(each.name for each in own)], [result]))
        constants, value = constants + own, result
    given = helper.make_tensor_value_info("inputs", TensorProto.FLOAT, ["rows", len(DOMAIN)])
    answer = helper.make_tensor_value_info("outputs", TensorProto.FLOAT, ["rows", len(OUTPUTS)])
    graph = helper.make_graph(nodes, "heat-sink", [given], [answer], constants)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)


if __name__ == "__main__":
    training = simulate(DOMAIN, 300, seed=1)
    save(HERE / "train.csv", *training)
    steps, _ = train(*training, max_iter=5000, tol=1e-6, random_state=0)
    export(steps, HERE / "surrogate.onnx")

    inputs, outputs = simulate(DOMAIN, 100, seed=2)
    save(HERE / "test.csv", inputs, outputs)
    (predicted,) = onnxruntime.InferenceSession(HERE / "surrogate.onnx").run(
        None, {"inputs": np.float32(inputs)}
    )
    for name, error in zip(OUTPUTS, np.abs(predicted / outputs - 1).T, strict=True):
        print(f"{name}: held-out error {error.mean():.2%} on average, {error.max():.2%} at worst")
