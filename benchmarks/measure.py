"""CPU time and peak memory of whole commands, workers included."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]
IMPORT_NUMPY = [sys.executable, "-c", "import numpy"]

# A child's peak memory starts at that of the process which forks it, so a small one does the forking.
_LAUNCHER = """
import os, sys
pid = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ)
_, status, usage = os.wait4(pid, 0)
open(sys.argv[1], "w").write(f"{usage.ru_utime + usage.ru_stime} {usage.ru_maxrss / 1024}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    """User and system time."""
    mebibytes: float
    """The peak of the largest process."""


class Row(NamedTuple):
    run: str
    measured: str
    goal: str = ""
    met: bool = True


def check(*arguments: str | Path) -> list[str | Path]:
    """The command that checks without the cache."""
    return [sys.executable, "-m", "pinneapple_check", "--no-cache", *arguments]


def cost(
    command: Command, cwd: Path | None = None, env: Mapping[str, str] = {}, statuses: Sequence[int] = (0,)
) -> Cost:
    """Of one run, with one BLAS thread. An exit status outside `statuses` is an error, not a fast run."""
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.NamedTemporaryFile("r") as usage:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, usage.name, *map(str, command)]
        done = subprocess.run(launch, cwd=cwd, env={**os.environ, **threads, **env}, capture_output=True)
        if done.returncode not in statuses:
            output = (done.stdout + done.stderr).decode(errors="replace")[-2000:]
            raise RuntimeError(f"{command} ended with status {done.returncode}:\n{output}")
        return Cost(*map(float, usage.read().split()))


def compare(
    *commands: Command,
    repeats: int = 3,
    cwd: Path | None = None,
    env: Mapping[str, str] = {},
    statuses: Sequence[int] = (0,),
) -> list[Cost]:
    """The median cost of each command, from interleaved runs, so that all meet the same load."""
    runs = [[cost(command, cwd, env, statuses) for command in commands] for _ in range(repeats)]
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*runs, strict=True)]


def against(run: str, ours: Cost, peer: Cost, name: str, most: float, mebibytes: float | None = None) -> Row:
    """The row for a goal of `most` times the peer's time."""
    ratio = ours.seconds / peer.seconds
    measured = (
        f"{ratio:.2f} x {name} ({ours.seconds:.2f} s against {peer.seconds:.2f} s), {ours.mebibytes:.0f} MiB"
    )
    goal = f"{most:g} x" + (f", {mebibytes:g} MiB" if mebibytes else "")
    return Row(run, measured, goal, ratio <= most and ours.mebibytes <= (mebibytes or ours.mebibytes))


@cache
def peer(work: Path, package: str, program: str) -> Path:
    """Install a peer in an environment of its own, and give the path of its program."""
    environment = work / f"peer-{program}"
    if not (environment / "bin" / program).exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin" / "pip", "install", "--quiet", *package.split()], check=True)
    return environment / "bin" / program
