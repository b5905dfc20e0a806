"""A `Figure` as inline SVG."""

from __future__ import annotations

import io
import re
import textwrap
import warnings
from typing import Any

import numpy as np

from pinneapple_check.extras import require
from pinneapple_check.records import Figure, Points
from pinneapple_check.report.text import harmless

_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "pinneapple",  # the same figure gives the same bytes
    "text.parse_math": False,  # labels hold users' names
    "axes.formatter.use_mathtext": False,
    "axes.formatter.limits": (-4, 5),
    "axes.formatter.useoffset": False,  # "1e-6+1.8e-1" in a corner is easily missed
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_STYLES: dict[str, dict[str, Any]] = {
    "line": {},
    "dashed": {"linestyle": "--", "color": "#59636e"},  # a limit, or what is expected
    "dots": {"linestyle": "", "marker": "o", "markersize": 4.5, "zorder": 3},
}
_MARKERS = "oDs^v"
_ALERT = "#c62828"
_INCHES = (5.2, 3.6)
LEGEND_WIDTH = 60
"""In characters, of which the symbol before a label takes seven."""
MOST_STRETCH = 5
"""A map keeps its true shape unless one side is this many times the other."""


def draw(figure: Figure, prefix: str) -> str:
    """`prefix` keeps this picture's ids apart from those of the others on a page."""
    style = require("matplotlib.style", "html", "drawing an HTML report")
    canvas = require("matplotlib.figure", "html", "drawing an HTML report")
    svg = io.StringIO()
    with style.context(["default", _SETTINGS]), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # missing glyphs and empty ranges: the browser does what it can
        picture = canvas.Figure(figsize=_INCHES, layout="compressed")
        _compose(figure, picture)
        picture.savefig(
            svg, format="svg", dpi=130, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    text = svg.getvalue()
    return re.sub(
        r"<[^>]*>",
        lambda tag: re.sub(r' id="|url\(#|href="#', rf"\g<0>{prefix}-", tag[0]),
        text[text.index("<svg") :],
    )


def _compose(figure: Figure, picture: Any) -> None:
    axes = picture.subplots()
    handles = []
    effects = require("matplotlib.patheffects", "html", "drawing an HTML report")
    halo = effects.withStroke(linewidth=4, foreground="white")
    if figure.points:
        _map(figure.points, axes)
    else:
        axes.grid(color="#e6e6e6")
    for curve in figure.curves:
        (line,) = axes.plot(_numbers(curve.x), _numbers(curve.y), **_STYLES.get(curve.style, {}))
        if len(figure.curves) > 1 or curve.label != figure.y_label:
            handles.append((line, curve.label))
    # The rounding of an even curve would otherwise fill the picture.
    if len({y for curve in figure.curves for y in curve.y}) == 1 and not figure.log_y:
        axes.axhline(0, color="#59636e", linewidth=0.8)
    for index, mark in enumerate(figure.marks):
        (dot,) = axes.plot(
            _numbers([mark.x]),
            _numbers([mark.y]),
            _MARKERS[index % len(_MARKERS)],
            markersize=11 if figure.points else 8,
            markerfacecolor="none",
            markeredgecolor=_ALERT,
            markeredgewidth=2,
            path_effects=[halo],
            clip_on=False,
            zorder=5,
        )
        handles.append((dot, mark.label))
    axes.set(xlabel=_label(figure.x_label), ylabel=_label(figure.y_label))
    for is_log, axis, set_scale in (
        (figure.log_x, axes.xaxis, axes.set_xscale),
        (figure.log_y, axes.yaxis, axes.set_yscale),
    ):
        if is_log and 0 < max(axis.get_data_interval()) < np.inf:
            set_scale("log")
            _label_decades(axis)
    if labelled := [(handle, _label(label)) for handle, label in handles if label]:
        widths = [len(label) + 7 for _, label in labelled]
        columns = len(widths) if sum(widths) <= LEGEND_WIDTH else max(1, LEGEND_WIDTH // max(widths))
        picture.legend(*zip(*labelled, strict=True), loc="outside lower center", ncols=columns, frameon=False)


def _label_decades(axis: Any) -> None:
    """The default labels of a logarithmic axis are formulas, which are switched off."""
    low, high = axis.get_view_interval()
    axis.set_major_formatter("{x:g}")
    leading = "" if high > 100 * low else "25" if high > 4 * low else "123456789"
    axis.set_minor_formatter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in leading else "")


def _map(points: Points, axes: Any) -> None:
    x, y, value = map(_numbers, (points.x, points.y, points.value))
    placed = np.isfinite(x) & np.isfinite(y)
    x, y, value = x[placed], y[placed], value[placed]
    if not np.isfinite(value).any():
        return
    low, high = np.nanmin(value), np.nanmax(value)
    reach = max(-low, high)
    # Zero is always the palest, so that round-off in an even map does not look like a pattern.
    colours = {"cmap": "PuOr_r", "vmin": -reach} if low < 0 else {"cmap": "YlGnBu", "vmin": 0}
    colours["vmax"] = reach or 1
    (columns, column), (rows, row) = np.unique(x, return_inverse=True), np.unique(y, return_inverse=True)
    if min(len(columns), len(rows)) > 1 and len(columns) * len(rows) <= 1.5 * len(x):
        grid = np.full((len(rows), len(columns)), np.nan)
        grid[row, column] = value
        drawn = axes.pcolormesh(columns, rows, grid, shading="nearest", rasterized=True, **colours)
    else:  # dots leave holes and obstacles open, which triangles would paint over
        order = np.argsort(np.abs(value))  # the worst on top
        size = np.clip(50_000 / len(x), 12, 120)
        drawn = axes.scatter(x[order], y[order], size, value[order], linewidths=0, rasterized=True, **colours)
        axes.set_facecolor("#e9e9e9")
    if np.ptp(y) / MOST_STRETCH < np.ptp(x) < np.ptp(y) * MOST_STRETCH:
        axes.set_aspect("equal")
        axes.figure.set_figheight(np.clip(1.1 + 3.6 * np.ptp(y) / np.ptp(x), 2.6, _INCHES[1]))
    axes.figure.colorbar(drawn, label=_label(points.label))


def _numbers(values: Any) -> Any:
    """A report read back from JSON has `None` where a number was not finite."""
    numbers = np.array(values, dtype=float)
    return np.where(np.abs(numbers) < 1e300, numbers, np.nan)


def _label(text: str) -> str:
    return textwrap.shorten(harmless(text), 52, placeholder="...") if " " in text else harmless(text)[:52]
