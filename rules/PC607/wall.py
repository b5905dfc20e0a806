def temperature(q):
    return {"T": 350 + 30 * (q - 5e4) / 3e4}


def refitted(q):
    return {"T": 350 + 30 * (q - q.mean()) / (q.std() or 1)}
