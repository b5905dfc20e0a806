import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pinneapple_check import units
from pinneapple_check.units import UnitError, si_name, unit


@pytest.mark.parametrize(
    ("spellings", "name", "factor"),
    [
        (["m2/s", "m^2/s", "m**2 s**-1", "m2 s-1", "m²/s", " [m2/s] ", "m2.s-1"], "m2 s-1", 1),
        (["W m-2 K-1", "W/m2K", "W/(m2 K)", "W/(m^2*K)", "W/m2/K", "W/m²·K", "W/(m2 degC)"], "kg s-3 K-1", 1),
        (["W/mK", "W/(m K)", "W/m/K", "W/(mK)"], "kg m s-3 K-1", 1),
        (["J/kgK", "J/kg K", "J/(kg*K)"], "m2 s-2 K-1", 1),
        (["Nm", "N m", "J"], "kg m2 s-2", 1),
        (["cP", "mPa s", "mPas"], "kg m-1 s-1", 1e-3),
        (["MPa", "N/mm2"], "kg m-1 s-2", 1e6),
        (["mph"], "m s-1", 0.44704),
        (["1", "-", "", "m/m"], "1", 1),
        (["1/s", "s-1", "Hz"], "s-1", 1),
    ],
)
def test_spellings(spellings, name, factor):
    for spelling in spellings:
        assert (si_name(unit(spelling).powers), unit(spelling).factor) == (name, pytest.approx(factor))
    assert unit(name).powers == unit(spellings[0]).powers


@pytest.mark.parametrize(
    "text", ["kg m-1 s-2", "W/(m2 K)", "Pa*s", "J/kg K", "N/m3", "1/s", "mol/m3", "A cd"]
)
def test_si_units_are_read_without_pint_and_as_pint_reads_them(text, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(units, "_registry", None)
        quick = unit.__wrapped__(text)
    monkeypatch.setattr(units, "_coherent_powers", lambda text: None)
    assert quick == unit.__wrapped__(text)


@pytest.mark.parametrize("spelling", ["degC", "°C", "deg C", "degree_Celsius", "degrees_C", "celsius"])
def test_celsius_has_an_offset(spelling):
    assert unit(spelling).to_si(20) == pytest.approx(293.15)
    assert unit(spelling).from_si(273.15) == pytest.approx(0)


@pytest.mark.parametrize(
    "text", ["furlongs/wombat", "m/", "(m", "9**9**9**9", "(9**99)**(9**99)", "m" * 5000]
)
def test_nonsense_is_refused(text):
    with pytest.raises(UnitError):
        unit(text)


@given(
    st.lists(st.sampled_from("m K W kg 2 9 99 - / * ** ^ ( ) . deg % e".split()), max_size=10).map("".join)
)
@settings(max_examples=300, derandomize=True, database=None, deadline=None)
def test_any_text_is_a_unit_or_refused(text):
    try:
        assert unit(text).factor > 0
    except UnitError as error:
        assert "unit" in str(error)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("C", "degC"), ("F", "degF"), ("Celsius", "degC"), ("Kelvin", "K"), ("k", "K"), ("pa", "Pa"),
        ("Mpa", "MPa"), ("mPa s", "cP"), ("mil", "thou"), ("mb", "hPa"), ("ms-1", "m/s"),
        ("ms", "millisecond"), ("m/ms", "km/s"), ("kg/ms", "Pa s"), ("kg/m-s", "Pa s"), ("mD", "millidarcy"),
        ("kNm", "kJ"), ("cfm", "ft3/min"), ("W/mC", "W/(m K)"), ("mW/mK", "mW/(m K)"), ("W/m-K", "W/(m K)"),
        ("w/m2-k", "W/(m2 K)"), ("J/kg-K", "J/(kg K)"), ("Pa-s", "Pa s"), ("N-m", "J"), ("psia", "psi"),
        ("lbm/ft3", "lb/ft3"), ("Wm-2", "W/m2"), ("Btu/hr-ft-F", "Btu/(hour foot rankine)"), ("1/C", "1/K"),
        ("C/m2", "A s/m2"),
        ("/s", "Hz"), ("F/m", "farad/m"), ("m s^-1", "m/s"),
    ],
)  # fmt: skip
def test_units_as_engineers_write_them(written, meant):
    assert unit(written).powers == unit(meant).powers
    assert unit(written)[:2] == pytest.approx(unit(meant)[:2])
