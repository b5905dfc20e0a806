def predict(k):
    return {"T": 300 + k}
