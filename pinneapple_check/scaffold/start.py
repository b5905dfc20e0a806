"""What `pinneapple init` does."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from pinneapple_check import model_formats
from pinneapple_check.config import is_config
from pinneapple_check.config.finding import FILE_NAMES
from pinneapple_check.errors import UsageError
from pinneapple_check.files import relative, repository_root, write_atomically
from pinneapple_check.readers import formats
from pinneapple_check.scaffold import automation, json_schema
from pinneapple_check.scaffold.configuration import configuration, is_declared
from pinneapple_check.scaffold.survey import FoundModel, FoundResult, survey


def start(
    folder: Path,
    *,
    workflow: bool = False,
    hook: bool = False,
    schema: bool = False,
    action: str = automation.PLACEHOLDER,
) -> Iterator[str]:
    """Write the files that do not exist yet, and yield a line about each step."""
    if not folder.is_dir():
        raise UsageError(f"there is no folder {folder}")
    folder = folder.resolve()
    root = repository_root(folder) or folder
    file = next((folder / name for name in FILE_NAMES if is_config(folder / name)), folder / FILE_NAMES[0])
    if os.path.lexists(file):
        if not (workflow or hook or schema):
            raise UsageError(f"{relative(file)} exists and is left as it is: edit it, or move it away first")
        yield f"kept {relative(file)}"
        findings = list(survey(folder)) if workflow else []
    else:
        findings = list(survey(folder))
        yield _create(file, configuration(findings, json_schema.FILE.name if schema else None))
        yield from _advice(findings)

    if schema:
        yield _create(folder / json_schema.FILE.name, json_schema.FILE.read_text(encoding="utf-8"))
    if workflow:
        path = root / ".github" / "workflows" / "pinneapple.yml"
        is_new = not os.path.lexists(path)
        yield _create(path, automation.workflow(relative(folder, root), action, _extras(folder, findings)))
        if is_new and action == automation.PLACEHOLDER:
            yield f"  replace {action} in it with the repository that holds your copy of the checker"
    if hook:
        path = root / ".pre-commit-config.yaml"
        is_new = not os.path.lexists(path)
        yield _create(path, f"repos:\n{automation.HOOK}")
        if is_new:
            yield "  switch it on with `pre-commit install`"
        elif not (path.is_file() and b"pinneapple-check" in path.read_bytes()):
            yield from ("  add this to its list of repos:", *automation.HOOK.splitlines())
    yield "next: run `pinneapple check`" + ("" if folder == Path.cwd() else f" in {relative(folder)}")


def _extras(folder: Path, findings: Sequence[FoundResult | FoundModel]) -> set[str]:
    paths = [folder / each.path for each in findings]
    of_models = {known.extra for known in map(model_formats.format_of, paths) if known and known.extra}
    return of_models | {known.needs[1] for known in map(formats.format_of, paths) if known and known.needs}


def _create(path: Path, text: str) -> str:
    if os.path.lexists(path):
        return f"kept {relative(path)}"
    write_atomically(path, text)
    return f"wrote {relative(path)}"


def _advice(findings: Sequence[FoundResult | FoundModel]) -> Iterator[str]:
    if not findings:
        yield "  no result or model was found, so it holds only examples"
    if results := sum(isinstance(each, FoundResult) and is_declared(each) for each in findings):
        yield f"  {results} result{'s' * (results > 1)} declared"
    for each in findings:
        if each.problem:
            yield f"  {each.path}: left out: {each.problem}"
        elif isinstance(each, FoundModel):
            first = "" if is_declared(each) else "uncomment it, and "
            if each.trained:
                yield f"  {each.path}, trained on {each.trained.table}: {first}give its relations"
            else:
                yield f"  {each.path}: {first}give its domain and relations"
