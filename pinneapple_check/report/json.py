"""The whole report as strict JSON."""

import json
from typing import Any

from pinneapple_check.records import Report
from pinneapple_check.report import View


def write(report: Report, view: View) -> str:
    """A target or a check on each line: figures hold thousands of numbers, which indenting would spread."""
    members = []
    for key, value in report.to_json().items():
        if key in ("targets", "checks") and value:
            items = ",\n".join(f"    {dumps(item)}" for item in value)
            members.append(f'  "{key}": [\n{items}\n  ]')
        else:
            members.append(f'  "{key}": {dumps(value)}')
    return "{\n" + ",\n".join(members) + "\n}\n"


def dumps(value: Any, indent: int | None = None) -> str:
    # The escape reads back as "#", and keeps a CI runner from taking "##[" for a command.
    return json.dumps(value, allow_nan=False, indent=indent).replace("##", "#\\u0023")
