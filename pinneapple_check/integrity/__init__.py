"""Whether a file is the one that was released, and whether loading it would run anything."""
