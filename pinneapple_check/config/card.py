"""The `card` table of a target: what its credibility card needs beyond the checks."""

from pinneapple_check.schema import Table


class CardSpec(Table):
    pass
