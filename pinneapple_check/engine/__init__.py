"""From declarations to a report: which rules run on which targets, where, and what is remembered."""
