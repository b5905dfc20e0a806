"""Options and output that several commands have in common."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from pinneapple_check import report as writers
from pinneapple_check.cli.destinations import Destination
from pinneapple_check.errors import UsageError, nearest
from pinneapple_check.files import write_atomically
from pinneapple_check.records import Report
from pinneapple_check.records.report import FAIL_ON
from pinneapple_check.version import __version__

if TYPE_CHECKING:
    from pinneapple_check.config import Declaration


Command = Callable[..., None]
Decorator = Callable[[Command], Command]
PATH = click.Path(path_type=Path)


def _show_version(context: click.Context, option: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        emit(f"pinneapple-check {__version__}\n")
        context.exit()


def choice(flag: str, words: Sequence[str], help: str, default: str | None = None) -> Decorator:
    """An option that takes one of `words`, in any letter case."""

    def parse(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
        if text is not None and text.lower() not in words:
            raise click.BadParameter(f"'{text}' is unknown; {nearest(text, words)}")
        return text and text.lower()

    return click.option(
        flag,
        default=default,
        show_default=True,
        callback=parse,
        metavar="|".join(words),
        help=help,
        shell_complete=lambda context, option, typed: [word for word in words if word.startswith(typed)],
    )


def file(*flags: str, help: str, required: bool = False) -> Decorator:
    return click.option(*flags, type=PATH, metavar="FILE", required=required, help=help)


def switch(flag: str, help: str) -> Decorator:
    return click.option(flag, is_flag=True, help=help)


def targets(help: str) -> Decorator:
    return click.option("--target", multiple=True, metavar="NAME", help=f"{help} May be repeated.")


def jobs(help: str) -> Decorator:
    return click.option("--jobs", type=click.IntRange(min=1), metavar="N", help=help)


version = click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and exit.",
)
config = file("--config", help="Use this configuration, not the nearest one.")
output = file("--output", help="Write the report here, not to standard output.")
seed = click.option("--seed", type=int, metavar="N", help="The seed of all sampling.")


def reporting(command: Command) -> Command:
    """The options of every command that gives a report."""
    options: list[Decorator] = [
        choice("--format", writers.FORMATS, "The form of the report.", "text"),
        output,
        file("--json", help="Also write a JSON report."),
        file("--sarif", help="Also write a SARIF report."),
        file("--junit", help="Also write a JUnit report."),
        file("--gitlab", help="Also write GitLab's Code Quality report."),
        file("--summary", help="Also append a Markdown summary."),
        file("--html", help="Also write an HTML report."),
        choice("--fail-on", FAIL_ON, "What gives exit status 1."),
        switch("--exit-zero", "Exit with 0 whatever is found."),
        switch("--show-passed", "List the checks that passed too."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def find_declarations(config: Path | None, target_names: Sequence[str] | None) -> list[Declaration[Any]]:
    """The named targets of the configuration, or all of them."""
    from pinneapple_check.engine.picking import Picked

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
    sys.exit(report.exit_status())


def _earlier(summary: Path) -> bytes:
    """A step summary keeps what was written before."""
    try:
        text = summary.read_bytes() if summary.is_file() else b""
    except OSError as error:
        raise UsageError(f"cannot append to {summary}: {error.strerror}") from None
    return text and text.removesuffix(b"\n") + b"\n\n"
