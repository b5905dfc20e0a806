"""The table of physical quantities: what solvers call each, its unit, its sign and its plausible size."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from pinneapple_check.plugins import entry_points

GROUP = "pinneapple_check.quantities"


class QuantityKind(NamedTuple):
    """Names are regular expressions. Where several fields fit a role, the earlier alternative wins."""

    title: str
    units: Sequence[str]
    """In SI, one for each dimension that it is stored in."""
    symbols: str = ""
    """As they are written, with spaces between them."""
    names: str = ""
    """In lower-case words, with commas between them: "mach number" is also `Mach_Number` and `MachNumber`."""
    relatives: str = ""
    """Names like `names`, of what shares its sign and size but cannot take its role."""
    sign: str | None = None
    """"positive", "non-negative" or "fraction"."""
    largest: float = math.inf
    """The plausible magnitude of anything in its first unit."""
    role: str | None = None
    components: Sequence[str] = ()
    """Names of a vector's components that do not derive from its own, as in "u v w"."""
    company: Sequence[str] | None = None
    """Without a unit, its sign holds beside one title of each of these groups, as in "velocity, speed"."""
    undershoot: float = 0.0
    """The share of its largest value by which packing and spectral filters take sound data below zero."""


_POSITIVE, _NON_NEGATIVE, _FRACTION = "positive", "non-negative", "fraction"
_PHASE = r"(?:[._]\w+)?"
_RATES = "turbulent dissipation rate, specific dissipation rate"

# Symbols are OpenFOAM's, COMSOL's, CalculiX's, Ansys's, Fluent's (SV_) and those of weather archives. Names
# are those of CF, CGNS, Fluent, STAR-CCM+, CFX, SU2 and Ansys Mechanical.
BUILT_IN = (
    QuantityKind(
        "temperature", ["K"], "T NDTEMP NT NT11 TEMP SV_T",
        "temperature, static temperature, temp, nodal temperature, air temperature, sea water temperature",
        rf"=T{_PHASE}, (.+ )?temp(erature)?( monitor)?, temperature (stagnation|total), sst, tas, t2m",
        _POSITIVE, 1e9, role="T",
    ),
    QuantityKind(
        "velocity", ["m/s"], "U V u VELO", "velocity, vel, wind, sea water velocity",
        ".*(velocity|momentum).*, =[uvU]_?x",
        largest=1e5, role="U", components=["u v w", "sv_u sv_v sv_w", "ua va wa", "uo vo wo", "u10 v10 w10"],
    ),
    QuantityKind(
        "pressure", ["Pa", "m2/s2"], "p P PRES SV_P",
        "pressure, static pressure, gauge pressure, kinematic pressure", ".*pressure",
        largest=1e13, role="p",
    ),
    QuantityKind(
        "absolute pressure", ["Pa"], "", "absolute pressure", "absolute .+ pressure", _NON_NEGATIVE, role="p"
    ),
    QuantityKind(
        "displacement", ["m"], "D DISP DISPL U u",
        "displacement, displacements, displacement field, disp, deformation, directional deformation",
        role="D", components=["u v w"],
    ),
    QuantityKind(
        "concentration", ["mol/m3", "kg/m3"], "", "concentration, conc, (molar|mass) concentration",
        "(molar|mole|mass) concentration of .+", _NON_NEGATIVE, role="c", undershoot=0.01,
    ),
    QuantityKind(
        "density", ["kg/m3"], rf"rho{_PHASE} thermo:rho{_PHASE} SV_DENSITY",
        "(mass |air |fluid |sea water )?density", "", _POSITIVE, 1e6,
        company=["velocity", "pressure", "energy, temperature"],
    ),
    QuantityKind(
        "turbulent kinetic energy", ["m2/s2"], rf"k{_PHASE} SV_K",
        r"tke, turb\w* (kin(etic)? energy|energy kinetic)( k)?", "", _NON_NEGATIVE, 1e10,
        company=["velocity, viscosity, kinematic viscosity", _RATES],
    ),
    QuantityKind(
        "turbulent dissipation rate", ["m2/s3"], rf"epsilon{_PHASE} ep SV_D",
        r"turb\w* (eddy )?diss\w*( rate)?( epsilon)?", "", _NON_NEGATIVE,
        company=["velocity, viscosity, kinematic viscosity", "turbulent kinetic energy"],
    ),
    QuantityKind(
        "specific dissipation rate", [], rf"omega{_PHASE} om SV_O Omega",  # alone, 1/s may be a vorticity
        r"specific diss\w* rate( omega)?, turbulence eddy frequency", "", _NON_NEGATIVE,
        company=["velocity, viscosity, kinematic viscosity", "turbulent kinetic energy"],
    ),
    QuantityKind(
        "viscosity", ["Pa s"], rf"mu_?[tT]?{_PHASE} eta SV_MU_(?:LAM|T)",
        r"(.+ )?viscosity, viscosity (lam|turb|eff|molecular|eddy)", "", _NON_NEGATIVE, 1e30,
        company=["turbulent kinetic energy", _RATES],
    ),
    QuantityKind(
        "kinematic viscosity", ["m2/s"], rf"nu_?[tT]?{_PHASE}", r"(.+ )?viscosity, viscosity kinematic",
        "", _NON_NEGATIVE, 1e27, company=["turbulent kinetic energy", _RATES],
    ),
    QuantityKind(
        "diffusivity", ["m2/s"], "DT alpha", "(thermal |mass |molecular )?diffusivity, diffusion coefficient",
        "", _NON_NEGATIVE,
    ),
    QuantityKind(
        "heat capacity", ["J/(kg K)", "J/(mol K)", "J/(m3 K)", "J/K"],
        rf"[cC]_?[pvPV](?:mass|molar)?{_PHASE}",
        "(.+ )?(heat capacity|specific heat)( .+)?", "", _NON_NEGATIVE, 1e10,
    ),
    QuantityKind(
        "thermal conductivity", ["W/(m K)"], "k kappa lambda lam k_?eff kappaEff",
        "(.+ )?conductivity( (lam|eff))?", "", _NON_NEGATIVE, 1e12,
    ),
    QuantityKind(
        "phase fraction", ["1"], r"alpha\.\w+ SV_VOF",
        r"(.+ )?vof, (\w+ )?(volume|void|phase) ?fraction( of)?( \w+)?", "", _FRACTION, company=[],
    ),
    QuantityKind(
        "mass fraction", ["1"], "", r"(\w+ )?(mass|mole|molar|mixture) ?fraction( \w+)*", "", _FRACTION,
        company=[],
    ),
    QuantityKind(
        "fraction", ["1"], r"Y_\w+",
        r"porosity, (liquid|water|gas|oil) saturation, (\w+ )?fraction, .+ area fraction, emissivity", "",
        _FRACTION,
    ),
    QuantityKind("energy", ["J/kg", "J/m3"], "e E", "", ".*energy, energy stagnation density"),
    QuantityKind(
        "speed", ["m/s"], "magU",
        "(wind|sound|sea water) speed, speed of sound( in .+)?, velocity magnitude, .+ wind speed", "",
        _NON_NEGATIVE, undershoot=0.01,
    ),
    QuantityKind(
        "Mach number", ["1"], "Ma", "mach( number)?", "", _NON_NEGATIVE,
        company=["velocity, pressure, temperature, density"], undershoot=0.01,
    ),
    QuantityKind(
        "viscosity ratio", ["1"], "", r"(turb\w*|eddy) viscosity ratio", "", _NON_NEGATIVE, company=[],
    ),
    QuantityKind("total deformation", ["m"], "USUM", "total deformation", "", _NON_NEGATIVE, undershoot=0.01),
    QuantityKind(
        "von Mises stress", ["Pa"], "SEQV mises sigmaEq",
        "(equivalent )?(von ?)?mises( stress)?, equivalent stress", "", _NON_NEGATIVE, undershoot=0.1,
    ),
    QuantityKind("stress", ["Pa"], "STRESS", "stress"),
    QuantityKind("modulus", ["Pa"], "", "(young'?s?|young s|elastic|shear|bulk) modulus", "", _NON_NEGATIVE),
    QuantityKind(
        "air pressure", ["Pa"], "psl msl",
        "(surface )?air pressure( at .+)?, (mean )?sea level pressure, (saturation|vapou?r) pressure", "",
        _NON_NEGATIVE,
    ),
    QuantityKind(
        "precipitation", ["m", "m/s", "kg/m2", "kg/(m2 s)"], "tp pr prcp tprate",
        r"(?!.*(evap|minus|net))(.+ )?(precip(itation)?|rain(fall)?|snowfall)( (amount|flux|rate|\d+ ?hr?))*",
        "", _NON_NEGATIVE, undershoot=0.01,
    ),
    QuantityKind(
        "humidity", ["1"], "hus huss hur hurs", "(.+ )?(specific|relative) humidity, humidity mixing ratio",
        "", _NON_NEGATIVE, undershoot=0.1,
    ),
    QuantityKind(
        "incoming radiation", ["W/m2", "J/m2"], "rsds rsdt ssrd",
        "(toa incoming|surface downwelling) (short|long)wave flux( in air)?, (solar )?irradiance", "",
        _NON_NEGATIVE, undershoot=0.01,
    ),
    QuantityKind(
        "thickness", ["m"], "", "water depth, (sea ice|land ice|surface snow|film) thickness, snow depth", "",
        _NON_NEGATIVE, undershoot=0.01,
    ),
    QuantityKind("permeability", ["m2"], "", "permeability", "", _NON_NEGATIVE),
    QuantityKind("vorticity", ["1/s"], "", "vorticity"),
    QuantityKind("potential", [], "phi psi", "solution, field, stream ?function"),
    QuantityKind("coefficient", ["1"], "C[dDlLmMpf] Nu", "drag, lift, (drag|lift|pressure) coefficient"),
)  # fmt: skip

_DIFFERENCE = re.compile(
    "delta|diff(?!us)|rise|drop|anomal|change|prime|fluct|pert(?!y|ies)|err(?!a|e)|resid|std|rms|sigma(?!eq)"
    "|bias|grad|excess|increment|offset|superheat|subcool|correct|relative(?!.humid)|source|adjoint"
    "|fraction.rate|departure|deviation|tendency|(?:temperature|temp|fraction|density|t|k|rho|y_\\w+).flux"
)
_COMSOL = re.compile(r"^(?:comp\d+\.)?(?:(?:ht|spf|solid|tds|nitf|hmnf|dl)\d*\.)?")
_DIRECTIONS = (
    "x y z", "i j k", "u v w", "0 1 2", "1 2 3", "eastward northward upward", "x y upward",
)  # fmt: skip
_MAX_NAME = 100


@cache
def kinds() -> tuple[QuantityKind, ...]:
    """Other packages' come first. An entry point names a sequence of them."""
    return (*(kind for each in entry_points(group=GROUP) for kind in each.load()), *BUILT_IN)


def bare(name: str) -> str:
    """Without COMSOL's interface and parameters: `ht.rho @ q=1` is rho."""
    return _COMSOL.sub("", name.partition("@")[0].strip(), 1)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


@cache
def _alternatives(kind: tuple[str, str, str], wide: bool) -> tuple[list[str], list[str]]:
    """The patterns of words, and of symbols. Among relatives, = marks a symbol."""
    symbols, names, relatives = kind
    listed = [each for each in (*names.split(", "), *relatives.split(", ") * wide) if each]
    written = [*symbols.split(), *(each[1:] for each in listed if each[0] == "=")]
    return [each for each in listed if each[0] != "="], written


@cache
def _opening(pattern: str) -> str:
    """Text with which every match starts. Compiling all patterns would be a twentieth of a small run."""
    return "" if "|" in re.sub(r"\([^()]*\)", "", pattern) else re.split(r"\w?[?*{]|\W", pattern)[0]


def rank(kind: QuantityKind, name: str, wide: bool = False) -> tuple[int, int] | None:
    """How early a name stands among those of a quantity, and if `wide` among its relatives."""
    names, symbols = _alternatives((kind.symbols, kind.names, kind.relatives), wide)
    name = bare(name) if len(name) < _MAX_NAME else ""
    for order, (patterns, text) in enumerate(((names, _words(name)), (symbols, name))):
        for at, pattern in enumerate(patterns):
            if text.startswith(_opening(pattern)) and re.fullmatch(pattern, text):
                return order, at
    return None


@lru_cache(4096)
def kinds_named(name: str) -> tuple[QuantityKind, ...]:
    """All that a name may mean. Its unit chooses among them."""
    named = (kind for kind in kinds() if rank(kind, name, wide=True))
    # `Velocity: Magnitude` is a speed by name, and only a relative of the velocity.
    return tuple(sorted(named, key=lambda kind: not rank(kind, name)))


def names_a_difference(title: str) -> bool:
    """Whether a name or description, such as "SST anomaly", lets a positive quantity be negative."""
    return bool(_DIFFERENCE.search(bare(title[:_MAX_NAME]).lower()))


def is_field_name(name: str) -> bool:
    """Whether a name with no unit beside it suggests a solver's field, and not a firm's figures."""
    name = re.sub(r"_\d+$", "", name)
    if len(name) == 1:
        return name in "uvwpTU"
    # V1 and V2 are also what R calls the columns of any table.
    may_be_component = len(name) > 4 or name[-1:] in ("x", "y", "z")
    return any(
        rank(kind, name) or (may_be_component and kind.components and any(_components(kind, name)))
        for kind in kinds()
        if kind.role or kind.title == "density" or not kind.sign
    )


def _components(kind: QuantityKind, name: str) -> Iterable[tuple[tuple[int, ...], str]]:
    """Each way to read a name as a component of this vector: its family, best first, and its axis."""
    name = bare(name)
    for at, family in enumerate(kind.components):
        yield from (((0, at), x) for x, own in zip("xyz", family.split(), strict=True) if name.lower() == own)
    words = _words(re.sub(r"(?<=[A-Za-z])(?=\d$)", " ", name)).replace(" component", "").split()
    splits = [(word, " ".join(words[:at] + words[at + 1 :])) for at, word in enumerate(words)]
    splits += [(name[-1].lower(), name[:-1].rstrip("_.: "))] if name else []
    for mark, stem in splits:
        stem = stem.removeprefix("of ").removesuffix(" axis")
        if place := rank(kind, stem) or rank(kind, stem.upper()):
            for at, directions in enumerate(map(str.split, _DIRECTIONS)):
                if mark in directions:
                    yield (1, *place, at), "xyz"[directions.index(mark)]


def fields_in_role(
    role: str, fields: Mapping[str, int], axes: Sequence[str], meanings: Mapping[str, str] = {}
) -> list[str]:
    """The field that takes a role, or one for each axis. `meanings` are what a file calls them at length."""
    for kind in (kind for kind in kinds() if kind.role == role):
        is_vector = bool(kind.components) and len(axes) > 1
        titles = [(name, title) for name in fields for title in (name, meanings.get(name)) if title]
        whole = [(at, n) for n, title in titles if (fields[n] > 1) >= is_vector and (at := rank(kind, title))]
        if whole:
            best = {name for at, name in whole if at == min(whole)[0]}
            return list(best) if len(best) == 1 else []  # the runs of a sweep
        families: dict[tuple[int, ...], dict[str, set[str]]] = {}
        for name, title in titles if kind.components else ():
            for family, axis in _components(kind, title) if fields[name] == 1 else ():
                families.setdefault(family, {}).setdefault(axis, set()).add(name)
        # Beside U_0, U_1 is not the first component.
        for _, parts in sorted(families.items(), key=lambda each: (-len(each[1]), each[0])):
            if axes and all(len(parts.get(axis, ())) == 1 for axis in axes):
                return [parts[axis].pop() for axis in axes]
    return []
