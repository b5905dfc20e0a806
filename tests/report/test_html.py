import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest

from pinneapple_check.records import Curve, Figure, Location, Mark, Points, Status
from pinneapple_check.report import html, render
from pinneapple_check.report.plots import draw
from tests.report.records import check, report_of

X, Y = (each.ravel().tolist() for each in np.meshgrid(range(6), range(5)))
CURVE = Figure(
    "T against k", "k", "T", [Curve("model", [1, 10, 400], [9, 2, 5])], None, [Mark("worst", 10, 2)], True
)
MAP = Figure("Residual", "x", "y", points=Points("residual", X, Y, X), marks=[Mark("worst", 5, 0)])

# A page's own policy forbids scripts, so frames around it do the measuring.
FRAMES = """
<iframe src="report.html" width="1200"></iframe><iframe src="report.html" width="340"></iframe><pre></pre>
<script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(Array.from(frames, frame => ({
  overflow: frame.document.documentElement.scrollWidth - frame.document.documentElement.clientWidth,
  figures: Array.from(frame.document.querySelectorAll("svg"), svg => svg.getBoundingClientRect().width),
  requests: frame.performance.getEntriesByType("resource").length,
})));
</script>
"""


def elements(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_decisions_and_findings_come_first(mixed):
    page = render(mixed, "html")
    order = ["failed: PC303", "T rises with k", "320.5", "T has no unit", "too coarse", "all finite"]
    assert sorted(order, key=page.index) == order


def test_a_finding_shows_its_declaration_and_what_to_do(project):
    project.write("pinneapple.toml", '[[model]]\npath = "gone.py:predict"\n')
    page = render(report_of(check(rule="PC001", location=Location("pinneapple.toml", 2))), "html")
    assert "gone.py:predict" in page
    assert "What to do" in page


def test_a_decision_links_to_its_findings(mixed):
    found = elements(render(mixed, "html"))
    articles = [f"#{attributes['id']}" for tag, attributes in found if tag == "article"]
    assert len(articles) == 3
    assert set(articles) <= {attributes["href"] for tag, attributes in found if tag == "a"}


def test_an_even_curve_is_drawn_from_zero():
    even = Figure("", "x", "y", [Curve("", [1, 2], [0.182, 0.182])], marks=[Mark("worst", 2, 0.181995)])
    labels = re.findall(r">([^<>]+)</text>", draw(even, "a"))
    assert {"0.000", "0.175"} <= set(labels)


def test_users_text_adds_no_element_and_nothing_is_fetched(hostile):
    page = render(hostile, "html")
    assert "&lt;script&gt;" in page
    assert not {tag for tag, _ in elements(page)} & {"script", "img", "b", "iframe"}
    links = [
        value for _, found in elements(page) for key, value in found.items() if key.endswith(("href", "src"))
    ]
    assert all(link.startswith(("#", "data:")) for link in links)


def test_figures_share_no_id_and_are_limited_in_number(project, monkeypatch):
    monkeypatch.setattr(html, "MOST_FIGURES", 2)
    page = render(report_of(check(Status.PASS, figure=MAP), check(figure=CURVE), check(figure=CURVE)), "html")
    ids = [found["id"] for _, found in elements(page) if "id" in found]
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:url\(|href=")#([\w-]+)', page)) <= set(ids)
    assert page.count("<svg") == page.count("<figcaption>T against k") == 2


@pytest.mark.parametrize(
    "figure",
    [
        Figure("", "x", "y", [Curve("", [0, 1], [None, -1e308])], log_x=True, log_y=True),
        Figure("", "x", "y", points=Points("", [0.0], [0.0], [0.0]), marks=[Mark("", None, None)]),
        Figure("", "x", "y", points=Points("", X, Y, [None] * len(X))),
    ],
)
def test_degenerate_figures_are_drawn(figure):
    assert draw(figure, "a").startswith("<svg")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_in_a_browser_it_fits_wide_and_narrow_and_asks_for_nothing(project):
    sample = {"input": {"conductivity": 1.23456e-5}, "follow_up": {"conductivity": 2.34567e-5}}
    report = report_of(check(figure=CURVE, counterexample=sample), check(figure=MAP, target="case_" * 30))
    project.write("report.html", render(report, "html"))
    options = [
        "--headless",
        "--allow-file-access-from-files",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-first-run",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Chromium does not start as root with its sandbox
        options.append("--no-sandbox")
    profile = f"--user-data-dir={project.root / 'profile'}"
    command = ["chromium", *options, profile, "--dump-dom", project.write("frames.html", FRAMES).as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    for seen in json.loads(re.search(r"<pre>(.*?)</pre>", dom)[1]):
        assert (seen["overflow"], seen["requests"], len(seen["figures"])) == (0, 0, 2)
        assert min(seen["figures"]) > 240
