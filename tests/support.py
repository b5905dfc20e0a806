"""What many tests share."""

import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class Project:
    def __init__(self, root):
        self.root = root

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def check(self, toml=None, **options):
        """Check in this process: quick, but without the worker that shields it from a model."""
        from pinneapple_check import run

        if toml is not None:
            self.write("pinneapple.toml", toml)
        report = run(**{"isolate": False, "cache": False, **options})
        assert not report.errors, "\n".join(report.errors)
        return report

    def cli(self, *arguments, **options):
        """Run the real `pinneapple` command."""
        return pinneapple(*arguments, cwd=self.root, **options)


def pinneapple(*arguments, **options):
    command = [sys.executable, "-c", "from pinneapple_check.cli import main; main()", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def checks_of(report, rule, subject=None):
    return [check for check in report.checks if check.rule == rule and subject in (None, check.subject)]


def the_check(report, rule, subject=None):
    found = checks_of(report, rule, subject)
    assert len(found) == 1, f"{len(found)} checks of {rule} in:\n{report.summary()}"
    return found[0]


def fired(report):
    """The rules that gave a finding, apart from the warning about missing units."""
    return {check.rule for check in report.findings} - {"PC502"}
