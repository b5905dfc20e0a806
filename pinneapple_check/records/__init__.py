"""The one record of a judgement, and the one report of many."""

from pinneapple_check.records.check import CRITICAL, Check, Location, Status, plain
from pinneapple_check.records.figure import Curve, Figure, Mark, Points
from pinneapple_check.records.report import Decision, Report, TargetSummary, counted, summarise
from pinneapple_check.records.verdicts import (
    RESOLVED,
    TOO_COARSE,
    Uncertainty,
    is_outweighed,
    judge,
    not_run,
    number,
    verdict,
)

__all__ = [
    "CRITICAL",
    "RESOLVED",
    "TOO_COARSE",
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
    "Uncertainty",
    "counted",
    "is_outweighed",
    "judge",
    "not_run",
    "number",
    "plain",
    "summarise",
    "verdict",
]
