"""The dictionaries of the test cases. Each function gives the text of some files by their names."""

import re

VELOCITY, KINEMATIC_PRESSURE, KELVIN = "0 1 -1 0 0 0 0", "0 2 -2 0 0 0 0", "0 0 0 1 0 0 0"
PASCAL, DIFFUSIVITY = "1 -1 -2 0 0 0 0", "0 2 -1 0 0 0 0"
FREE = "type zeroGradient;"


def fixed(value):
    return f"type fixedValue; value uniform {value};"


def field(dimensions, start, **patches):
    """`rest` stands for every other patch that needs a condition."""
    names = {"rest": '".*"'}
    entries = "".join(f"    {names.get(name, name)} {{ {text} }}\n" for name, text in patches.items())
    return (
        f"\ndimensions [{dimensions}];\ninternalField uniform {start};\nboundaryField\n{{\n"
        f'    #includeEtc "caseDicts/setConstraintTypes"\n{entries}}}'
    )


def control(application, end, step=1, every=None, form="ascii", digits=6, more=""):
    return {
        "system/controlDict": f"""
            application {application};
            startFrom startTime; startTime 0; stopAt endTime;
            endTime {end};
            deltaT {step}; writeControl timeStep; writeInterval {every or round(end / step)};
            writeFormat {form}; writePrecision {digits}; {more}"""
    }


def schemes(
    time="steadyState",
    div="bounded Gauss linearUpwind grad(U)",
    grad="Gauss linear",
    normal="corrected",
    more="",
):
    return {
        "system/fvSchemes": f"""
            ddtSchemes {{ default {time}; }}
            d2dt2Schemes {{ default steadyState; }}
            gradSchemes {{ default Gauss linear; grad(U) {grad}; grad(T) {grad}; }}
            divSchemes
            {{
                default Gauss linear;
                div(phi,U) {div};
                "div\\(phi,(k|omega|epsilon|e|h|K|Ekp)\\)" {"bounded" * (time == "steadyState")} Gauss upwind;
                {more}
            }}
            laplacianSchemes {{ default Gauss linear {normal}; }}
            snGradSchemes {{ default {normal}; }}
            interpolationSchemes {{ default linear; }}
            wallDist {{ method meshWave; }}"""
    }


def solution(relaxed=True, pressure="tolerance 1e-10;", outer=1):
    relaxation = 'fields { "p|p_rgh" 0.3; } equations { "U|k|omega|epsilon|e" 0.7; }' * relaxed
    correctors = "nCorrectors 2; nNonOrthogonalCorrectors 1; pRefCell 0; pRefValue 0;"
    return {
        "system/fvSolution": f"""
            solvers
            {{
                ".*" {{ solver smoothSolver; smoother symGaussSeidel; tolerance 1e-11; }}
                "(p|p_rgh|pcorr|Phi|D|h)(Final)?" {{ solver PCG; preconditioner DIC; {pressure} }}
                "rho.*" {{ solver diagonal; }}
                "alpha.*" {{ nAlphaCorr 1; nAlphaSubCycles 1; cAlpha 1; }}
            }}
            SIMPLE {{ {correctors} }}
            PISO {{ {correctors} }}
            PIMPLE {{ {correctors} nOuterCorrectors {outer}; }}
            stressAnalysis {{ compactNormalStress yes; nCorrectors 1; D 1e-12; }}
            relaxationFactors {{ {relaxation} }}"""
    }


def fluid(nu, turbulence="simulationType laminar;"):
    return {
        "constant/transportProperties": f"transportModel Newtonian;\nnu {nu};",
        "constant/turbulenceProperties": turbulence,
    }


def duct(
    cells="14 8 1", lean=0.0, bulge=0.0, ends="type patch;", outlet=None, top="wall", sides="empty", grading=2
):
    """A block 2 m by 1 m. `lean` shears it, and `bulge` lifts the middle of its floor."""
    corners = [(0, 0), (2, 0), (2 + lean, 1), (lean, 1)]
    depth = 0.1 if sides == "empty" else 1
    vertices = " ".join(f"({x} {y} {z})" for z in (0, depth) for x, y in corners)
    arcs = f"arc 0 1 (1 {bulge} 0) arc 4 5 (1 {bulge if sides == 'empty' else bulge / 2} {depth})" * bool(
        bulge
    )
    return {
        "system/blockMeshDict": f"""
            vertices ({vertices});
            blocks (hex (0 1 2 3 4 5 6 7) ({cells}) simpleGrading (1 {grading} 1));
            edges ({arcs});
            boundary
            (
                inlet {{ {ends} faces ((0 4 7 3)); }}
                outlet {{ {outlet or ends} faces ((1 2 6 5)); }}
                floor {{ type wall; faces ((0 1 5 4)); }}
                roof {{ type {top}; faces ((3 7 6 2)); }}
                sides {{ type {sides}; faces ((0 3 2 1) (4 5 6 7)); }}
            );"""
    }


def through_flow(roof="type noSlip;", inlet="(1 0 0)"):
    return {
        "0/U": field(VELOCITY, "(0 0 0)", rest="type noSlip;", inlet=fixed(inlet), outlet=FREE, roof=roof),
        "0/p": field(KINEMATIC_PRESSURE, 0, rest=FREE, outlet=fixed(0)),
    }


def hump(end=400, **chosen):
    """Steady laminar flow over a hump, on cells up to 40 degrees from orthogonal."""
    mesh = duct(lean=0.3, bulge=0.25)
    return mesh | through_flow() | fluid(0.01) | control("simpleFoam", end) | schemes(**chosen) | solution()


def start_up(application, time, step, end, outer=1, nu=0.01, **output):
    """The same flow soon after its start, with the last three steps written."""
    written = control(application, end, step, **{"every": 1, "more": "purgeWrite 3;", **output})
    return hump() | fluid(nu) | written | schemes(time, "Gauss linear") | solution(False, outer=outer)


def coasting(end, step, every):
    """A closed box whose fluid starts with a velocity that the walls stop at once."""
    start = {"0/U": field(VELOCITY, "(1 0 0)", rest="type noSlip;")}
    return cavity() | control("icoFoam", end, step, every) | start


def supersonic():
    """A gas with a speed of sound of 1 m/s, which also enters by a roof that has the type of a wall."""
    gas = """
        thermoType
        {
            type hePsiThermo; mixture pureMixture; transport const; thermo hConst;
            equationOfState perfectGas; specie specie; energy sensibleInternalEnergy;
        }
        mixture
        {
            specie { molWeight 11640; } thermodynamics { Cp 2.5; Hf 0; } transport { mu 0; Pr 1; }
        }"""
    files = duct() | control("rhoCentralFoam", 0.05, 0.005) | fluid(0) | schemes("Euler")
    files["system/fvSchemes"] += 'interpolationSchemes { "reconstruct.*" Minmod; }'
    streams = {"inlet": fixed("(3 0 0)"), "roof": fixed("(3 -0.5 0)")}
    return files | {
        "system/fvSolution": 'solvers { ".*" { solver diagonal; } }',
        "constant/thermophysicalProperties": gas,
        "0/U": field(VELOCITY, "(3 0 0)", rest="type slip;", outlet=FREE, **streams),
        "0/p": field(PASCAL, 1, rest=FREE, inlet=fixed(1)),
        "0/T": field(KELVIN, 1, rest=FREE, inlet=fixed(1), roof=fixed(1)),
    }


def turbulent(model="kOmegaSST", function="nutkWallFunction", switch="on", flow=None):
    """`flow` is the laminar case to give the model to."""
    rate = {"omega": ("0 0 -1 0 0 0 0", 2)} if "Omega" in model else {"epsilon": ("0 2 -3 0 0 0 0", 0.002)}
    wall = {"k": "kqRWallFunction", "nut": function} | {name: f"{name}WallFunction" for name in rate}
    starts = {"k": (KINEMATIC_PRESSURE, 0.01), **rate, "nut": (DIFFUSIVITY, 0.005)}
    files = flow or hump(600, grad="cellLimited Gauss linear 1", normal="limited corrected 0.33")
    for name, (dimensions, start) in starts.items():
        ends = {"inlet": fixed(start), "outlet": FREE} if name != "nut" else {}
        ends = {"rest": f"type calculated; value uniform {start};", **ends}
        files[f"0/{name}"] = field(
            dimensions, start, **ends, wall=f"type {wall[name]}; value uniform {start};"
        )
    return files | fluid(1e-5, f"simulationType RAS; RAS {{ RASModel {model}; turbulence {switch}; }}")


def turbulent_gas(function):
    flow = heated(1500) | {
        "0/U": through_flow(inlet="(10 0 0)")["0/U"],
        "0/alphat": field(
            "1 -1 -1 0 0 0 0",
            0,
            rest="type calculated; value uniform 0;",
            wall="type compressible::alphatWallFunction; value uniform 0;",
        ),
    }
    files = turbulent("kEpsilon", function, flow=flow | thermo("const"))
    files["constant/thermophysicalProperties"] = re.sub(
        r"mu \S+;", "mu 1e-4;", files["constant/thermophysicalProperties"]
    )
    return files


def pulsed():
    """The inflow swings about its mean, and is written once in each period."""
    swing = "frequency 1; amplitude 0.5; scale (1 0 0); level (1 0 0); t0 0.1;"
    inlet = f"type uniformFixedValue; uniformValue sine; uniformValueCoeffs {{ {swing} }}"
    files = start_up("pimpleFoam", "Euler", 0.02, 6, outer=3, nu=0.1, every=50)
    return files | {"0/U": field(VELOCITY, "(0 0 0)", rest="type noSlip;", inlet=inlet, outlet=FREE)}


def cavity(lid="(1 0 0)"):
    return {
        **start_up("icoFoam", "Euler", 0.05, 20, nu=0.05, every=100),
        **duct("12 8 1", ends="type wall;"),
        "0/U": field(VELOCITY, "(0 0 0)", rest="type noSlip;", roof=fixed(lid)),
        "0/p": field(KINEMATIC_PRESSURE, 0, rest=FREE),
    }


def periodic():
    pair = {"ends": "type cyclic; neighbourPatch outlet;", "outlet": "type cyclic; neighbourPatch inlet;"}
    return hump(1500) | {
        **duct(bulge=0.2, **pair),
        **fluid(0.05),
        "0/U": field(VELOCITY, "(1 0 0)", wall="type noSlip;"),
        "0/p": field(KINEMATIC_PRESSURE, 0, wall=FREE),
        "constant/fvOptions": """
            drive { type meanVelocityForce; selectionMode all; fields (U); Ubar (1 0 0); }""",
    }


def swirl():
    """A wedge of a pipe whose wall turns."""
    turning = "type rotatingWallVelocity; origin (0 0 0); axis (1 0 0); omega 1; value uniform (0 0 0);"
    mesh = """
        vertices ((0 0 0) (3 0 0) (3 1 -0.04) (0 1 -0.04) (3 1 0.04) (0 1 0.04));
        blocks (hex (0 1 2 3 0 1 4 5) (12 10 1) simpleGrading (1 1 1));
        boundary
        (
            inlet { type patch; faces ((0 0 5 3)); }
            outlet { type patch; faces ((1 2 4 1)); }
            roof { type wall; faces ((3 5 4 2)); }
            back { type wedge; faces ((0 3 2 1)); }
            front { type wedge; faces ((0 1 4 5)); }
        );"""
    written = control("simpleFoam", 600, digits=10)
    return hump() | through_flow(turning) | fluid(0.1) | written | {"system/blockMeshDict": mesh}


def conduction(time="steadyState", **chosen):
    cooled = "type mixed; refValue uniform 280; refGradient uniform 0; valueFraction uniform 0.3;"
    heated = "type fixedGradient; gradient uniform 40;"
    return {
        **duct(lean=0.3, bulge=0.25),
        **control("laplacianFoam", 30),
        **schemes(time, **chosen),
        **solution(False),
        "constant/transportProperties": "DT 0.1;",
        "0/T": field(KELVIN, 300, rest=FREE, inlet=fixed(400), outlet=cooled, floor=heated),
    }


def leaking_strip():
    """A hundred times as long as it is thick. What leaves through its roof cools it by 19 K."""
    files, leak = conduction() | duct("30 3 1", grading=1), "type fixedGradient; gradient uniform -0.75;"
    return files | {
        "system/blockMeshDict": files["system/blockMeshDict"]
        .replace(" 1 0)", " 0.02 0)")
        .replace(" 1 0.1)", " 0.02 0.1)"),
        "0/T": field(KELVIN, 300, rest=FREE, inlet=fixed(400), outlet=fixed(300), roof=leak),
    }


def two_materials():
    files = conduction()
    return files | {
        "system/fvSchemes": files["system/fvSchemes"].replace("linear corrected", "harmonic corrected"),
        "system/setFieldsDict": """
            regions (boxToCell { box (1 -1 -1) (3 2 1); fieldValues (volScalarFieldValue DT 2); });""",
        "0/DT": field(DIFFUSIVITY, 0.1, rest=FREE),
    }


def tracer():
    return {
        **conduction("Euler", more="div(phi,T) Gauss vanLeer;"),
        **duct(),
        **control("scalarTransportFoam", 0.5, 0.01, 1, more="purgeWrite 2;"),
        "constant/transportProperties": "DT 0.01;",
        "0/U": field(VELOCITY, "(1 0 0)", rest=FREE),
        "0/T": field(KELVIN, 0, rest=FREE, inlet=fixed(1)),
    }


def bracket(end=3000):
    def traction(vector):
        load = f"traction uniform {vector}; pressure uniform 0;"
        return f"type tractionDisplacement; {load} value uniform (0 0 0);"

    def uniform(**values):
        return " ".join(f"{name} {{ type uniform; value {value}; }}" for name, value in values.items())

    return {
        **duct(bulge=0.25, top="symmetryPlane"),
        **control("solidDisplacementFoam", end),
        **schemes("Euler", more="div(sigmaD) Gauss linear;"),
        **solution(False, "tolerance 1e-14;"),
        "constant/mechanicalProperties": uniform(rho=7800, nu=0.3, E=2e11) + " planeStress yes;",
        "constant/thermalProperties": uniform(C=400, k=50, alpha=1e-5) + " thermalStress no;",
        "0/D": field(
            "0 1 0 0 0 0 0",
            "(0 0 0)",
            inlet=fixed("(0 0 0)"),
            outlet=traction("(1e6 0 0)"),
            floor=traction("(0 0 0)"),
        ),
    }


def sloshing(level):
    """Water under an open roof. `level` is a box of cells that start full."""
    phase = "{{ transportModel Newtonian; nu {}; rho {}; }}".format
    return {
        **duct("12 10 1", ends="type wall;", top="patch", grading=1),
        **control("interFoam", 0.1, 0.005, more="maxAlphaCo 1;"),
        **schemes("Euler", more="div(rhoPhi,U) Gauss upwind; div(phi,alpha) Gauss vanLeer;"),
        **solution(False),
        **fluid(0),
        "constant/transportProperties": f"""
            phases (water air); water {phase(1e-6, 1000)} air {phase(1e-5, 1)} sigma 0;""",
        "constant/g": "dimensions [0 1 -2 0 0 0 0]; value (0 -9.81 0);",
        "system/setFieldsDict": f"""
            regions (boxToCell {{ box {level}; fieldValues (volScalarFieldValue alpha.water 1); }});""",
        "0/alpha.water": field("0 0 0 0 0 0 0", 0, rest=FREE),
        "0/U": field(
            VELOCITY,
            "(0 0 0)",
            rest="type noSlip;",
            roof="type pressureInletOutletVelocity; value uniform (0 0 0);",
        ),
        "0/p_rgh": field(PASCAL, 0, rest="type fixedFluxPressure; value uniform 0;", roof=fixed(0)),
    }


def filling():
    """Air pushed into a closed vessel."""
    return {
        **start_up("rhoPimpleFoam", "Euler", 1e-3, 0.02, outer=3, form="binary"),
        "constant/thermophysicalProperties": """
            thermoType
            {
                type hePsiThermo; mixture pureMixture; transport const; thermo hConst;
                equationOfState perfectGas; specie specie; energy sensibleInternalEnergy;
            }
            mixture
            {
                specie { molWeight 29; } thermodynamics { Cp 1005; Hf 0; } transport { mu 1e-2; Pr 0.7; }
            }""",
        "0/U": field(VELOCITY, "(0 0 0)", rest="type noSlip;", inlet=fixed("(5 0 0)")),
        "0/p": field(PASCAL, 1e5, rest=FREE),
        "0/T": field(KELVIN, 300, rest=FREE, inlet=fixed(300)),
    }


def thermo(transport="sutherland", heat="hConst", energy="sensibleEnthalpy", state="perfectGas"):
    """A gas a thousand times as viscous as air, so that coarse cells resolve it."""
    janaf = "(3.1 1.2e-3 -4e-7 6e-11 -4e-15 -1000 5)"
    return {
        "constant/thermophysicalProperties": f"""
            thermoType
            {{
                type heRhoThermo; mixture pureMixture; transport {transport}; thermo {heat};
                equationOfState {state}; specie specie; energy {energy};
            }}
            mixture
            {{
                specie {{ molWeight 29; }}
                equationOfState {{ rho 2; pRef 1e5; }}
                thermodynamics
                {{
                    Cp 1005; Hf 0;
                    Tlow 100; Thigh 3000; Tcommon 1000; lowCpCoeffs {janaf}; highCpCoeffs {janaf};
                }}
                transport {{ mu 0.02; Pr 0.7; As 1.5e-3; Ts 116; }}
            }}"""
    }


def zone(name="middle"):
    box = "box (0.6 0.2 -1) (1.4 0.7 1);"
    return {
        "system/topoSetDict": f"""actions (
            {{ name {name}; type cellSet; action new; source boxToCell; {box} }}
            {{ name {name}; type cellZoneSet; action new; source setToCellZone; set {name}; }});"""
    }


def with_options(files, **entries):
    text = "".join(
        f"{name} {{ selectionMode cellZone; cellZone middle; {x} }}\n" for name, x in entries.items()
    )
    return files | zone() | {"constant/fvOptions": text}


def porosity(law):
    axes = "coordinateSystem { origin (0 0 0); e1 (1 0.5 0); e2 (-0.5 1 0); }"
    inner = f"selectionMode cellZone; cellZone middle; {law} {axes}"
    return f"type explicitPorositySource; explicitPorositySourceCoeffs {{ {inner} }}"


def given(kind, mode, rates):
    return f"type {kind}SemiImplicitSource; volumeMode {mode}; injectionRateSuSp {{ {rates} }}"


def heated(end=600, digits=10, **material):
    """A gas over a hot hump."""
    solved = {
        "system/fvSolution": solution()["system/fvSolution"].replace("|D|h)", "|D)").replace("|e", "|h|e")
    }
    return {
        **hump(),
        **control("rhoSimpleFoam", end, digits=digits),
        **thermo(**material),
        **solved,
        "0/p": field(PASCAL, 1e5, rest=FREE, outlet=fixed(1e5)),
        "0/T": field(KELVIN, 300, rest=FREE, inlet=fixed(300), floor=fixed(400)),
    }


def room(application="buoyantSimpleFoam", end=1500, digits=12):
    """A closed box with a hot end and a cold one."""
    units, level = (KINEMATIC_PRESSURE, 0) if "Boussinesq" in application else (PASCAL, 1e5)
    expansion = "beta 3e-3; TRef 300; Pr 0.7; Prt 1;"
    computed = "type calculated; value uniform {};".format
    files = heated() | duct("12 8 1", ends="type wall;") | control(application, end, digits=digits)
    return files | {
        **schemes(more="div(phi,T) bounded Gauss upwind;"),
        "system/fvSolution": files["system/fvSolution"].replace("Value 0", f"Value {level}")
        + "relaxationFactors { fields { p_rgh 0.7; } equations { U 0.3; h 0.7; T 0.7; } }",
        "constant/transportProperties": "transportModel Newtonian; nu 0.02; " + expansion,
        "constant/g": "dimensions [0 1 -2 0 0 0 0]; value (0 -9.81 0);",
        "constant/hRef": "dimensions [0 1 0 0 0 0 0]; value 0.5;",
        "0/U": field(VELOCITY, "(0 0 0)", rest="type noSlip;"),
        "0/p": field(units, level, rest=computed(level)),
        "0/p_rgh": field(
            units,
            level,
            rest=f"type fixedFluxPressure; rho {'rho' if level else 'rhok'}; value uniform {level};",
        ),
        "0/T": field(KELVIN, 300, rest=FREE, inlet=fixed(310), outlet=fixed(290)),
        "0/alphat": field(DIFFUSIVITY, 0, rest=computed(0)),
    }


def warming_room():
    """This solver does not write the density."""
    files = room() | control("buoyantPimpleFoam", 0.2, 0.01, 1, "binary", more="purgeWrite 3;")
    solved = solution(False, outer=8)["system/fvSolution"].replace("|D|h)", "|D)")
    return (
        files
        | schemes("Euler", "Gauss linear")
        | {"system/fvSolution": solved.replace("Value 0", "Value 1e5")}
    )


def thinning(files):
    law = "transportModel CrossPowerLaw; CrossPowerLawCoeffs { nu0 0.1; nuInf 0.01; m 0.5; n 1; }"
    return files | {"constant/transportProperties": law}


def single_frame():
    files = hump() | control("SRFSimpleFoam", 400) | fluid(0.05)
    files["0/Urel"] = files.pop("0/U")
    files["system/fvSchemes"] = files["system/fvSchemes"].replace("U)", "Urel)")
    files["system/fvSolution"] = files["system/fvSolution"].replace('"U|', '"Urel|')
    spin = "SRFModel rpm; origin (1 -1 0); axis (0 0 1); rpmCoeffs { rpm 5; }"
    return files | {"constant/SRFProperties": spin}


def mixing():
    """Two gases that do not react. The lighter enters at the inlet."""
    gas = (
        "specie {{ molWeight {}; }} thermodynamics {{ Cp {}; Hf 0; }} transport {{ mu 0.02; Pr 0.7; }}".format
    )
    files = heated() | control("reactingFoam", 0.2, 0.01, 1, "binary", more="purgeWrite 3;")
    return files | {
        **schemes("Euler", "Gauss linear", more="div(phi,Yi_h) Gauss upwind;"),
        "system/fvSolution": solution(False, outer=8)["system/fvSolution"].replace("|D|h)", "|D)"),
        "constant/combustionProperties": "combustionModel none;",
        "constant/thermophysicalProperties": f"""
            thermoType
            {{
                type hePsiThermo; mixture multiComponentMixture; transport const; thermo hConst;
                equationOfState perfectGas; specie specie; energy sensibleEnthalpy;
            }}
            species (CH4 N2); inertSpecie N2; CH4 {{ {gas(16, 2200)} }} N2 {{ {gas(28, 1040)} }}""",
        "0/U": field(VELOCITY, "(1 0 0)", rest="type noSlip;", inlet=fixed("(1 0 0)"), outlet=FREE),
        "0/CH4": field("0 0 0 0 0 0 0", 0, rest=FREE, inlet=fixed(0.5)),
        "0/N2": field("0 0 0 0 0 0 0", 1, rest=FREE, inlet=fixed(0.5)),
    }


def closed_tank():
    files = sloshing("(-1 -1 -1) (0.7 0.6 1)") | duct("12 10 1", ends="type wall;", grading=1)
    return files | {
        **control("interFoam", 0.1, 0.005, 10, more="maxAlphaCo 1;"),
        "0/U": field(VELOCITY, "(0 0 0)", rest="type noSlip;"),
        "0/p_rgh": field(PASCAL, 0, rest="type fixedFluxPressure; value uniform 0;"),
    }


def conjugate():
    """The room, with a solid in place of its cold half."""
    (files, later), air = two_solids(), room()
    files |= control("chtMultiRegionSimpleFoam", 1500, digits=12) | {
        "constant/regionProperties": "regions (fluid (hot) solid (cold));",
        "constant/g": air["constant/g"],
    }
    for name in (
        "0/U",
        "0/p_rgh",
        "system/fvSchemes",
        "system/fvSolution",
        *thermo(),
        "constant/turbulenceProperties",
    ):
        later[name.replace("/", "/hot/")] = air[name]
    later["0/hot/T"] = later["0/hot/T"].replace("solidThermo", "fluidThermo")
    return files, later


def piston():
    """A wall pushes fluid out of a deforming mesh."""
    pushed = "type movingWallVelocity; value uniform (0 0 0);"
    return {
        **start_up("pimpleFoam", "Euler", 0.02, 0.2),
        **duct(ends="type wall;", outlet="type patch;"),
        "constant/dynamicMeshDict": """
            dynamicFvMesh dynamicMotionSolverFvMesh; motionSolverLibs ("libfvMotionSolvers.so");
            motionSolver velocityComponentLaplacian; component x; diffusivity uniform;""",
        "0/U": field(VELOCITY, "(0 0 0)", rest="type noSlip;", inlet=pushed, outlet=FREE),
        "0/pointMotionUx": field(VELOCITY, 0, rest="type slip;", inlet=fixed(1), outlet=fixed(0)),
    }


def stirred():
    """The cavity, with its middle in a rotating frame."""
    return {
        **cavity(),
        **control("simpleFoam", 300),
        **schemes(),
        **solution(),
        **zone("rotor"),
        "constant/MRFProperties": "rotor { cellZone rotor; origin (1 0.45 0); axis (0 0 1); omega 0.5; }",
    }


def two_solids():
    solid = """
        thermoType
        {
            type heSolidThermo; mixture pureMixture; transport constIso; thermo hConst;
            equationOfState rhoConst; specie specie; energy sensibleEnthalpy;
        }
        mixture
        {
            specie { molWeight 50; } transport { kappa 20; }
            thermodynamics { Hf 0; Cp 450; } equationOfState { rho 8000; }
        }"""
    joint = """type compressible::turbulentTemperatureCoupledBaffleMixed;
        Tnbr T; kappaMethod solidThermo; value uniform 300;"""
    boxes = {"hot": "(-1 -1 -1) (1 2 1)", "cold": "(1 -1 -1) (3 2 1)"}
    zones = "".join(
        f"{{ name {name}; type cellSet; action new; source boxToCell; box {box}; }}"
        f"{{ name {name}; type cellZoneSet; action new; source setToCellZone; set {name}; }}"
        for name, box in boxes.items()
    )
    files = duct("8 4 1") | control("chtMultiRegionSimpleFoam", 200) | schemes() | solution(False)
    files |= {
        "system/topoSetDict": f"actions ({zones});",
        "constant/regionProperties": "regions (fluid () solid (hot cold));",
        "constant/g": "dimensions [0 1 -2 0 0 0 0]; value (0 0 0);",
    }
    later = {}
    for name in boxes:
        later |= {key.replace("system", f"system/{name}"): files[key] for key in (*schemes(), *solution())}
        later[f"constant/{name}/thermophysicalProperties"] = solid
        later[f"0/{name}/p"] = field(PASCAL, 1e5, rest="type calculated; value uniform 1e5;")
        ends = {'".*_to_.*"': joint, "inlet": fixed(400), "outlet": fixed(300), "floor": fixed(350)}
        later[f"0/{name}/T"] = field(KELVIN, 300, rest=FREE, **ends)
    return files, later
