"""`pinneapple check`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pinneapple_check.api import run
from pinneapple_check.cli import shared
from pinneapple_check.cli.destinations import Destination, reserve
from pinneapple_check.cli.progress import progress_bar
from pinneapple_check.engine.shards import parse_shard
from pinneapple_check.rules import RULES, manual


def _rules(flag: str, help: str) -> Any:
    return typer.Option(flag, metavar="RULES", help=help, autocompletion=lambda: list(RULES))


def command(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", help="Check the targets that read these.")
    ] = None,
    config: shared.ConfigFile = None,
    target: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Check only this target.")] = None,
    select: Annotated[
        list[str] | None, _rules("--select", "Run only these rules, such as PC3,PC101.")
    ] = None,
    extend_select: Annotated[list[str] | None, _rules("--extend-select", "Run these rules too.")] = None,
    ignore: Annotated[list[str] | None, _rules("--ignore", "Do not run these rules.")] = None,
    format: shared.Format = "text",
    output: shared.Output = None,
    json: shared.JsonFile = None,
    sarif: shared.SarifFile = None,
    junit: shared.JunitFile = None,
    gitlab: shared.GitlabFile = None,
    summary: shared.SummaryFile = None,
    html: shared.HtmlFile = None,
    counterexamples: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write inputs that break a model, as CSV.")
    ] = None,
    fail_on: shared.FailOn = None,
    exit_zero: shared.ExitZero = False,
    show_passed: shared.ShowPassed = False,
    baseline: Annotated[Path | None, typer.Option(metavar="FILE", help="The file of known findings.")] = None,
    write_baseline: Annotated[
        bool, typer.Option("--write-baseline", help="Record the findings as known.")
    ] = False,
    no_baseline: Annotated[bool, typer.Option("--no-baseline", help="Let known findings fail too.")] = False,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The seed of all sampling.")] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Targets at a time [all cores].")
    ] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Neither read nor write the cache.")] = False,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Check part I of N; see `merge`.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Check on a dask cluster.")] = None,
    no_code: Annotated[bool, typer.Option("--no-code", help="Run no model or program.")] = False,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Exit with 0 if there is nothing to check.")
    ] = False,
    list_rules: Annotated[bool, typer.Option("--list-rules", help="List the rules and exit.")] = False,
    explain: Annotated[str | None, typer.Option(metavar="RULE", help="Explain a rule and exit.")] = None,
    version: Annotated[bool, shared.VERSION] = False,
) -> None:
    """Check simulation results and surrogate models against what must hold.

    Exit status: 0 clean, 1 findings, 2 bad usage or configuration.
    """
    if list_rules or explain is not None:
        text = manual.listing() if explain is None else manual.page(manual.find(explain))
        shared.emit(text, Destination("--output", output, "rules"))
        return
    destinations = shared.report_destinations(
        format,
        output,
        json=json,
        sarif=sarif,
        junit=junit,
        gitlab=gitlab,
        summary=summary,
        html=html,
        counterexamples=counterexamples,
    )
    reserve(destinations, [*(paths or ()), config, baseline])
    with progress_bar() as progress:
        report = run(
            config,
            paths=paths or (),
            targets=target or (),
            select=select or None,
            extend_select=extend_select or (),
            ignore=ignore or (),
            seed=seed,
            jobs=jobs,
            cache=not no_cache,
            baseline=False if no_baseline else baseline or True,
            write_baseline=write_baseline,
            shard=None if shard is None else parse_shard(shard),
            scheduler=scheduler,
            no_code=no_code,
            allow_empty=allow_empty,
            provenance=format in ("json", "html") or bool(json or html),
            progress=progress,
        )
    gate = "never" if exit_zero else fail_on
    shared.publish(report, destinations, show_passed=show_passed, fail_on=gate)
