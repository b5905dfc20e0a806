"""The arena: seeded correct and faulty cases from real solvers, to measure how often the checks err."""
