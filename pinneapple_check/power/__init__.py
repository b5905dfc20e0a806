"""How much the checks can see: the faults that they would catch, and the relations that could be added."""
