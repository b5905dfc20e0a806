def restoring(angle):
    """The small-angle form of sin(angle), to third order."""
    return angle - angle**3 / 6
