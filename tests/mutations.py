"""Seeded damage to a text: up to three cuts, repeats or odd words, each within one file."""

import random
import re

WORDS = [
    "nan",
    "-inf",
    "1e999",
    "-1",
    "0",
    "",
    "(",
    ")",
    "N/A",
    "#",
    "=",
    ",",
    "\0",
    "é",
    "9" * 400,
    "\n",
    "\\",
]


def mutants(text, count):
    for seed in range(count):
        chance, parts = random.Random(seed), re.split(r"([\s,]+)", text)
        for _ in range(chance.randint(1, 3)):
            # Headers and last rows are where the meaning is.
            at = int(len(parts) * chance.betavariate(0.4, 0.4)) % len(parts)
            span = slice(at, at + chance.randint(1, 40))
            match chance.randrange(5):
                case 0:
                    parts = parts[: at + 1]
                case 1:
                    parts[span] = [""]
                case 2:
                    parts[span] = parts[span] * 2
                case _:
                    parts[at] = chance.choice(WORDS)
        yield "".join(parts)
