"""Completion in the user's shell."""

from __future__ import annotations

import os
from pathlib import Path

import click

from pinneapple_check.cli.shared import emit
from pinneapple_check.errors import UsageError
from pinneapple_check.files import write_atomically

_PLACES = {
    "bash": (".bash_completions/{}.sh", ".bashrc", "source '{}'"),
    "zsh": (".zfunc/_{}", ".zshrc", "fpath+=~/.zfunc; autoload -Uz compinit; compinit"),
    "fish": (".config/fish/completions/{}.fish", "", ""),
}
"""Under the home folder: the script, and the file that loads it, with the line that does."""


def add_completion(command: click.Command) -> None:
    helps = {"install": "Add completion to your shell.", "show": "Print the script that does it."}
    for verb, help in helps.items():
        flag = f"--{verb}-completion"
        click.option(flag, is_flag=True, is_eager=True, expose_value=False, callback=_act, help=help)(command)


def _act(context: click.Context, option: click.Parameter, wanted: bool) -> None:
    if not wanted or context.resilient_parsing:
        return
    from click.shell_completion import get_completion_class

    shell, program = Path(os.environ.get("SHELL", "")).stem, context.info_name or ""
    if shell not in _PLACES or not (completion := get_completion_class(shell)):
        raise UsageError("there is completion for bash, zsh and fish: set SHELL to one of them")
    script = completion(
        context.command, {}, program, f"_{program.upper().replace('-', '_')}_COMPLETE"
    ).source()
    emit(script if option.name == "show_completion" else _install(script, program, *_PLACES[shell]))
    context.exit()


def _install(script: str, program: str, place: str, settings: str, line: str) -> str:
    path = Path.home() / place.format(program)
    write_atomically(path, script)
    if settings:
        loading = os.fsencode(line.format(path))
        try:
            with (Path.home() / settings).open("a+b") as file:
                file.seek(0)
                file.write(b"" if loading in file.read() else b"\n" + loading + b"\n")
        except OSError as error:
            raise UsageError(f"cannot add to ~/{settings} ({error.strerror}): {line.format(path)}") from None
    return f"Wrote {path}. It takes effect in a new terminal.\n"
