"""Plants known faults in a passing target, in memory, and counts those that its checks catch."""

from pinneapple_check.mutate.records import Power, TargetPower, Trial
from pinneapple_check.mutate.running import mutate

__all__ = ["Power", "TargetPower", "Trial", "mutate"]
