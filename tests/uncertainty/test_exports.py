import subprocess
import sys

import pytest

from pinneapple_check import uncertainty, verification

RECORDS = {"Convergence", "Drift", "DriftThresholds", "Estimate", "Normal", "Uniform"}


@pytest.mark.parametrize("library", [uncertainty, verification])
def test_each_method_states_its_conditions(library):
    for name in set(library.__all__) - RECORDS:
        text = getattr(library, name).__doc__
        assert all(title in text for title in ("Guarantees:", "Assumes:", "Cannot see:")), name


def test_one_name_loads_one_module():
    code = "import sys; from pinneapple_check.uncertainty import ConformalPredictor; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if ".uncertainty." in name] == ["pinneapple_check.uncertainty.conformal"]
    assert not {"scipy", "pydantic"} & set(loaded)
