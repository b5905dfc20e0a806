"""The one record of a judgement, and the one report of many."""

from pinneapple_check.records.check import Check, Location, Status, plain
from pinneapple_check.records.figure import Curve, Figure, Mark, Points
from pinneapple_check.records.report import Decision, Report, TargetSummary, summarise
from pinneapple_check.records.verdicts import judge, not_run, number, verdict

__all__ = [
    "Check",
    "Curve",
    "Decision",
    "Figure",
    "Location",
    "Mark",
    "Points",
    "Report",
    "Status",
    "TargetSummary",
    "judge",
    "not_run",
    "number",
    "plain",
    "summarise",
    "verdict",
]
