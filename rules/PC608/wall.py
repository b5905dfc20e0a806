def temperature(q, L):
    return {"T": 300 + q * L / 45}


def in_millimetres(q, L):
    return temperature(q, L / 1000)
