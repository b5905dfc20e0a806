"""The command line. Each subcommand is the `command` of the module of its name."""

import atexit
import contextlib
import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from pinneapple_check.errors import PinneappleError

COMMANDS = ("check", "init", "show", "suggest", "mutate", "card", "manifest", "sign", "merge")


def main() -> NoReturn:
    _start(COMMANDS, "pinneapple")


def check_main() -> NoReturn:
    _start(["check"], "pinneapple-check")


def _start(commands: Sequence[str], program: str) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # A cancelled job unwinds, which stops the workers and removes drafts and locks.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    # pydantic would search every installed package for plug-ins, and let them watch our tables.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        _dispatch(commands, program)
    except SystemExit as end:
        _leave(end.code)
        raise
    except PinneappleError as error:
        _complain(str(error))
    except Exception:
        _complain(f"internal error; please report it\n{traceback.format_exc()}")
    finally:
        gc.freeze()  # or Python would search all that was imported for garbage, on its way out
    sys.exit(2)


def _leave(status: object) -> None:
    """What Python does at exit, less the unloading of libraries, which is a twentieth of a small run."""
    if isinstance(status, int) and threading.active_count() == 1:
        atexit._run_exitfuncs()
        with contextlib.suppress(OSError, ValueError, AttributeError):  # Python reports a stream that fails
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)


def _dispatch(commands: Sequence[str], program: str) -> None:
    gc.disable()  # imports make many objects and no garbage
    import click

    from pinneapple_check.cli.completion import add_completion
    from pinneapple_check.cli.shared import version

    # Only help and completion need every command.
    wanted = [name for name in commands if [name] == sys.argv[1:2]] or commands
    loaded = {name: import_module(f"{__name__}.{name}").command for name in wanted}
    for each in loaded.values():  # or click would cut the sentence short
        each.short_help = each.help.partition("\n")[0]
    about = "A linter for physics: checks what must hold in simulation results and surrogate models."
    app = version(click.Group(commands=loaded, help=about)) if len(commands) > 1 else loaded[commands[0]]
    add_completion(app)
    gc.freeze()  # and a forked worker that never scans them never copies their pages
    gc.enable()
    if list(wanted) == ["check"]:  # which imports more as it needs it, and leaves the computing to workers
        gc.set_threshold(200_000)
    app(prog_name=program, help_option_names=["-h", "--help"])


def _complain(message: str) -> None:
    from pinneapple_check.records.secrecy import masked
    from pinneapple_check.report.text import harmless

    lines = [harmless(line) for line in masked(message).splitlines()]
    os.write(2, "".join(f"error: {line}\n" for line in lines).encode(errors="backslashreplace"))
