"""Options and output that several commands have in common."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from pinneapple_check import report as writers
from pinneapple_check.cli.destinations import Destination
from pinneapple_check.config import Declaration
from pinneapple_check.engine.picking import Picked
from pinneapple_check.errors import UsageError, nearest
from pinneapple_check.files import write_atomically
from pinneapple_check.records import Report
from pinneapple_check.records.report import FAIL_ON
from pinneapple_check.version import __version__


def _show_version(wanted: bool) -> None:
    if wanted:
        emit(f"pinneapple-check {__version__}\n")
        raise typer.Exit


def choice(flag: str, words: Sequence[str], help: str) -> Any:
    """An option that takes one of `words`, in any letter case."""

    def parse(text: str) -> str:
        if text.lower() not in words:
            raise typer.BadParameter(f"'{text}' is unknown; {nearest(text, words)}")
        return text.lower()

    return typer.Option(
        flag, parser=parse, metavar="|".join(words), help=help, autocompletion=lambda: [*words]
    )


def _file(flag: str, help: str) -> Any:
    return typer.Option(flag, metavar="FILE", help=help)


VERSION = typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
ConfigFile = Annotated[Path | None, _file("--config", "Use this configuration, not the nearest one.")]
Format = Annotated[str, choice("--format", list(writers.FORMATS), "The form of the report.")]
Output = Annotated[Path | None, _file("--output", "Write the report here, not to standard output.")]
JsonFile = Annotated[Path | None, _file("--json", "Also write a JSON report.")]
SarifFile = Annotated[Path | None, _file("--sarif", "Also write a SARIF report.")]
JunitFile = Annotated[Path | None, _file("--junit", "Also write a JUnit report.")]
GitlabFile = Annotated[Path | None, _file("--gitlab", "Also write GitLab's Code Quality report.")]
SummaryFile = Annotated[Path | None, _file("--summary", "Also append a Markdown summary.")]
HtmlFile = Annotated[Path | None, _file("--html", "Also write an HTML report.")]
FailOn = Annotated[str | None, choice("--fail-on", list(FAIL_ON), "What gives exit status 1.")]
ExitZero = Annotated[bool, typer.Option("--exit-zero", help="Exit with 0 whatever is found.")]
ShowPassed = Annotated[bool, typer.Option("--show-passed", help="List the checks that passed too.")]


def find_declarations(config: Path | None, target_names: Sequence[str] | None) -> list[Declaration[Any]]:
    """The named targets of the configuration, or all of them."""
    declarations = Picked(config, names=target_names or ()).declarations
    if not declarations:
        raise UsageError("there is no target here: `pinneapple init` writes a configuration")
    return declarations


def emit(text: str, to: Destination | None = None) -> None:
    if to and to.file:
        to.require_replaceable()  # the run itself may have written there
        earlier = _earlier(to.file) if to.kind == "summary" else b""
        write_atomically(to.file, earlier + text.encode(errors="backslashreplace"))
        return
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            raise UsageError(f"cannot write to standard output: {error.strerror}") from None


def report_destinations(format: str, output: Path | None, **files: Path | None) -> list[Destination]:
    """That of `--format`, and one for each of the other flags that is given."""
    further = (Destination(f"--{kind}", path, kind) for kind, path in files.items() if path)
    return [Destination("--output", output, format), *further]


def publish(
    report: Report, destinations: Sequence[Destination], *, show_passed: bool, fail_on: str | None
) -> NoReturn:
    """Write the report in every form asked for, and exit. One that fails does not stop the others."""
    report = replace(report, fail_on=fail_on or report.fail_on)
    problems = list(report.errors)
    for to in destinations:
        on_terminal = to.path is None and sys.stdout.isatty()
        colour = on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        width = shutil.get_terminal_size().columns if on_terminal else None
        format = "markdown" if to.kind == "summary" else to.kind
        try:
            if format == "counterexamples":
                from pinneapple_check.report.failing_inputs import table

                emit(table(report), to)
            else:
                emit(writers.render(report, format, show_passed=show_passed, colour=colour, width=width), to)
        except (UsageError, ImportError) as error:
            problems.append(str(error))
    if problems:
        raise UsageError("\n".join(problems))
    raise typer.Exit(report.exit_status())


def _earlier(summary: Path) -> bytes:
    """A step summary keeps what was written before."""
    try:
        text = summary.read_bytes() if summary.is_file() else b""
    except OSError as error:
        raise UsageError(f"cannot append to {summary}: {error.strerror}") from None
    return text and text.removesuffix(b"\n") + b"\n\n"
