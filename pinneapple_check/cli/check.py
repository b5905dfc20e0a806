"""`pinneapple check`."""

from collections.abc import Sequence
from pathlib import Path

import click

from pinneapple_check.cli import shared
from pinneapple_check.cli.destinations import Destination, reserve
from pinneapple_check.cli.progress import progress_bar
from pinneapple_check.engine.memory import run_or_recall
from pinneapple_check.engine.options import Options, Selection
from pinneapple_check.engine.shards import parse_shard


def _rules(flag: str, help: str) -> shared.Decorator:
    return click.option(flag, multiple=True, metavar="RULES", help=help, shell_complete=_rule_ids)


def _rule_ids(context: click.Context, option: click.Parameter, typed: str) -> list[str]:
    from pinneapple_check.rules import RULES

    return [id for id in RULES if id.startswith(typed)]


@click.command()
@click.argument("paths", nargs=-1, type=shared.PATH, metavar="[PATH]...")
@shared.config
@shared.targets("Check only this target.")
@_rules("--select", "Run only these rules, such as PC3,PC101.")
@_rules("--extend-select", "Run these rules too.")
@_rules("--ignore", "Do not run these rules.")
@shared.reporting
@shared.file("--counterexamples", help="Write inputs that break a model, as CSV.")
@shared.file("--baseline", help="The file of known findings.")
@shared.switch("--write-baseline", "Record the findings as known.")
@shared.switch("--no-baseline", "Let known findings fail too.")
@shared.seed
@shared.jobs("Targets at a time; by default one a core.")
@shared.switch("--no-cache", "Neither read nor write the cache.")
@click.option("--shard", metavar="I/N", help="Check part I of N; see `merge`.")
@click.option("--scheduler", metavar="ADDRESS", help="Check on a dask cluster.")
@shared.switch("--no-code", "Run no model or program.")
@shared.switch("--allow-empty", "Exit with 0 if there is nothing to check.")
@shared.switch("--list-rules", "List the rules and exit.")
@click.option("--explain", metavar="RULE", help="Explain a rule and exit.")
@shared.version
def command(
    paths: Sequence[Path],
    config: Path | None,
    target: Sequence[str],
    select: Sequence[str],
    extend_select: Sequence[str],
    ignore: Sequence[str],
    format: str,
    output: Path | None,
    fail_on: str | None,
    exit_zero: bool,
    show_passed: bool,
    baseline: Path | None,
    write_baseline: bool,
    no_baseline: bool,
    seed: int | None,
    jobs: int | None,
    no_cache: bool,
    shard: str | None,
    scheduler: str | None,
    no_code: bool,
    allow_empty: bool,
    list_rules: bool,
    explain: str | None,
    **files: Path | None,
) -> None:
    """Check simulation results and surrogate models against what must hold.

    With a PATH, only the targets that read it.

    Exit status: 0 clean, 1 findings, 2 bad usage or configuration.
    """
    if list_rules or explain is not None:
        from pinneapple_check.rules import manual

        text = manual.listing() if explain is None else manual.page(manual.find(explain))
        shared.emit(text, Destination("--output", output, "rules"))
        return
    destinations = shared.report_destinations(format, output, **files)
    reserve(destinations, [*paths, config, baseline])
    with progress_bar() as progress:
        options = Options(
            Selection(select or None, extend_select, ignore, no_code),
            seed=seed,
            jobs=jobs,
            cache=not no_cache,
            shard=None if shard is None else parse_shard(shard),
            scheduler=scheduler,
            baseline=False if no_baseline else baseline or True,
            write_baseline=write_baseline,
            allow_empty=allow_empty,
            provenance=format in ("json", "html") or bool(files["json"] or files["html"]),
            progress=progress,
        )
        report = run_or_recall(config, paths, target, options)
    gate = "never" if exit_zero else fail_on
    shared.publish(report, destinations, show_passed=show_passed, fail_on=gate)
