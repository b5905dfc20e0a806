import math


def resistance(d, D):
    """Of a metre of steel pipe wall, in K/W."""
    if d >= D:
        raise ValueError("the bore must be smaller than the pipe")
    return math.log(D / d) / (2 * math.pi * 50)
