def temperature(q):
    return {"T": 300 + q / 2}
