def temperature(q, L):
    """Of the hot face of a steel wall, in K."""
    return {"T": 300 + q * L / 15}
