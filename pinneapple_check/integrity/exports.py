"""Code in the graph of a `torch.export` archive, whose loader evaluates sizes and resolves operators."""

from __future__ import annotations

import ast
import json
import re
from typing import Any

_OPERATOR = re.compile(
    r"torch\.ops\.(aten|prims|higher_order)\.[\w.]+|(_operator\.|math\.|torch\.sym_)[a-z_]+"
)
_REFLECTIVE = re.compile(r"\.__\w+__\.|_operator\.(attrgetter|methodcaller|call)|from_file")
_SIZE_NAME = re.compile(r"[A-Z]\w*|[a-z]{1,3}\d+|oo|int_oo|floor|ceiling|true|false")
_SIZE_SYNTAX = (
    *(ast.Expression, ast.Call, ast.keyword, ast.Tuple, ast.Load, ast.BinOp, ast.UnaryOp, ast.Compare),
    *(ast.operator, ast.unaryop, ast.cmpop),
)


def code_in_export(graph: bytes) -> list[str]:
    """What the graph holds beyond tensor operators and arithmetic on sizes."""
    faults = []

    def inspect(node: dict[str, Any]) -> None:
        if isinstance(size := node.get("expr_str"), str) and not _is_arithmetic(size):
            faults.append(f"a size is the Python code {size[:60]!r}")
        name = node.get("target") if "inputs" in node and "outputs" in node else node.get("as_operator")
        if isinstance(name, str) and (not _OPERATOR.fullmatch(name) or _REFLECTIVE.search(name)):
            faults.append(f"the graph calls {name[:60]!r}, which is no tensor operator")

    json.loads(graph, object_hook=inspect)
    return faults


def _is_arithmetic(text: str) -> bool:
    try:
        return all(map(_is_harmless, ast.walk(ast.parse(text, mode="eval"))))
    except (SyntaxError, MemoryError):
        return False


def _is_harmless(node: ast.AST) -> bool:
    if isinstance(node, ast.Name):
        return bool(_SIZE_NAME.fullmatch(node.id))
    if isinstance(node, ast.Constant):  # SymPy evaluates text, so it may only be a name or a number
        return bool(re.fullmatch(r"[a-z]{1,3}\d+|[-+\d.e]+|True|False|None", str(node.value)))
    return isinstance(node, _SIZE_SYNTAX)
