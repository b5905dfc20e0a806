"""Compare the finders on planted faults. Exit status 1 if guided search misses its goals."""

import argparse
import sys

from benchmarks.search import finds
from benchmarks.search.faults import KINDS
from benchmarks.search.finders import FINDERS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rows", type=int, default=20_000)
parser.add_argument("--faults", type=int, default=10, help="of each kind")
parser.add_argument("--seed", type=int, default=1000, help="of the first fault")
parser.add_argument("--without", nargs="*", choices=list(FINDERS)[1:], default=[], help="Hypothesis is slow")
options = parser.parse_args()

seeds = range(options.seed, options.seed + options.faults)
table = {name: finds(name, options.rows, seeds) for name in FINDERS if name not in options.without}
print(f"| Fault | {' | '.join(table)} |\n|---|{'---:|' * len(table)}")
for kind, counts in zip(KINDS, zip(*table.values(), strict=True), strict=True):
    print(f"| {kind.__name__.replace('_', ' ')} | {' | '.join(map(str, counts))} |")
total = len(KINDS) * len(seeds)
print(f"| Found, of {total} | {' | '.join(str(sum(counts)) for counts in table.values())} |")
best_in_each = all(counts[0] == max(counts) for counts in zip(*table.values(), strict=True))
sys.exit(0 if best_in_each and sum(table["Guided"]) >= 0.9 * total else 1)
