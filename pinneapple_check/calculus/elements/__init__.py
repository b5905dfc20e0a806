"""The calculus on finite elements: weak forms in the space of the stored element."""
