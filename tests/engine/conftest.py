import pytest

SLAB = """
def predict(q, k):
    return {"T": 300 + q / k}
"""
ENTRY = """
[[model]]
name = "{name}"
path = "{path}:predict"
budget = 200
domain = {{ q = [1, 100], k = [1, 10] }}
bounds = {{ T = [300, 400] }}
{more}
"""


class Slabs:
    """A project of small models, which are within their bounds unless told otherwise."""

    def __init__(self, project):
        self.project = project
        self.text = {}

    def add(self, name="slab", code=SLAB, more="", folder="."):
        self.project.write(f"{folder}/{name}.py", code)
        self.text[folder] = self.text.get(folder, "") + ENTRY.format(name=name, path=f"{name}.py", more=more)
        self.project.write(f"{folder}/pinneapple.toml", self.text[folder])

    def overheat(self, name="slab", by=100, folder="."):
        self.project.write(f"{folder}/{name}.py", SLAB.replace("300", f"{300 + by}"))


@pytest.fixture
def slabs(project):
    return Slabs(project)
