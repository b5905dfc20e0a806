def honest(q):
    return {"T": 300 + q / 2, "T_std": 1.0 + 0 * q}


def overconfident(q):
    return {"T": 300 + q / 2, "T_std": 0.3 + 0 * q}
