"""Ways to choose the next trials. Each is a generator that yields points and is sent their trials."""
