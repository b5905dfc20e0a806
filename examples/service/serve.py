"""A service loop: the gate judges each request, and the monitor watches the profiles that come back."""

import logging
from pathlib import Path

import numpy as np
from wall import THICKNESS, solve

from pinneapple_check.trust import PhysicsValidityMonitor, QueryGate

CONFIG = Path(__file__).with_name("pinneapple.toml")
X = np.linspace(0, THICKNESS, 41)


def requests():
    """Heat sources in W/m3. One client sends ten times too much."""
    loads = np.random.default_rng(1).uniform(2e4, 9e4, 60)
    loads[7] *= 10
    return enumerate(loads, start=1)


def plant(request, q):
    """The real wall, whose conductivity falls by 0.1 % a request from the 20th on, as it dries."""
    return solve(X, q, k=1.99 * (1 - 0.001 * max(request - 20, 0)))


def main():
    logging.basicConfig(level=logging.ERROR, format="log: %(message)s")
    gate, alarms = QueryGate.from_config(CONFIG), []
    monitor = PhysicsValidityMonitor.from_config(CONFIG, on_alarm=alarms.append)
    for request, q in requests():
        answer = gate(x=X, q=q)
        if answer.status == "fail":
            print(f"request {request} refused: {answer.report.findings[0].message}")
            continue
        if request % 10 == 0:
            print(f"request {request}: the peak is {answer.outputs['T'].max():.1f} K")
        monitor.observe({"x": X, "T": plant(request, q)}, inputs={"q": q})
        if alarms:
            print(f"request {request} raised an alarm: the wall no longer follows the model's equation")
            break


if __name__ == "__main__":
    main()
