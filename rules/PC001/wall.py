def heat_flux(k, dT):
    """Through a wall 0.1 m thick."""
    return k * dT / 0.1
