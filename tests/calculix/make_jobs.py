"""Solve the jobs that the tests read, with CalculiX: `python -m tests.calculix.make_jobs`."""

import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.calculix_job import SOLID, STEEL, STORED, STORED_HEAT, bar, cantilever, solve

BEAM = bar("C3D20R", (6, 2, 2), (60, 10, 10))
RING = bar("CAX8R", (6, 2), (50, 20), start=50)
WARM = "*INITIAL CONDITIONS,TYPE=TEMPERATURE\nNALL,293\n"
RADIANT = "*PHYSICAL CONSTANTS,ABSOLUTE ZERO=0,STEFAN BOLTZMANN=5.670374e-8\n"
HALVES = bar("C3D20", (3, 1, 1), (30, 10, 10)) + bar("C3D20", (3, 1, 1), (30, 10, 10), 30, 1001, "2")
TIE = "*SURFACE,NAME=A\nEND,S4\n*SURFACE,NAME=B,TYPE=NODE\nFIX2\n*TIE,NAME=T\nB,A\n"
TILTED = """*MATERIAL,NAME=STEEL
*ELASTIC,TYPE=ENGINEERING CONSTANTS
140000,10000,12000,0.3,0.25,0.4,5000,6000
3500
*ORIENTATION,NAME=PLY
1,1,0,-1,1,0.5
*SOLID SECTION,ELSET=EALL,MATERIAL=STEEL,ORIENTATION=PLY
*TRANSFORM,NSET=TIP,TYPE=C
0,5,5,1,5,5
*EQUATION
2
3,1,1,5,1,-1
"""
SECOND = (
    "*STEP\n*STATIC\n*CLOAD,AMPLITUDE=HALF\nTIP,2,4\nTIP,2,2\n*DLOAD,OP=NEW\n"
    "TOP,P2,0.3\nTOP,P2,0.1\n*END STEP\n"
)
PLASTIC = STEEL + "*PLASTIC\n200,0\n400,0.1\n" + SOLID
LAST = STORED.replace(" FILE", " FILE,FREQUENCY=999")


def heat(mesh, loads, model=STEEL):
    step = "*STEP\n*HEAT TRANSFER,STEADY STATE\n*BOUNDARY\nFIX,11,11,600\n"
    return f"{mesh}{model}{SOLID}{RADIANT}{WARM}{step}{loads}{STORED_HEAT}*END STEP\n"


DECKS = {
    "pressure": cantilever(BEAM),
    "binary": cantilever(BEAM, stored="*NODE OUTPUT\nU,RF\n*ELEMENT OUTPUT\nS\n"),
    "field-only": cantilever(BEAM, stored="*NODE FILE\nU\n"),
    "weight": cantilever(BEAM, "*DLOAD\nEALL,GRAV,9810,0,0,-1\n"),
    "spin": cantilever(BEAM, "*DLOAD\nEALL,CENTRIF,1e6,0,0,0,0,1,1\n"),
    "point": cantilever(BEAM, "*CLOAD\nTIP,3,-1\n"),
    "thermal": cantilever(BEAM, "*TEMPERATURE\nNALL,393\n", STEEL + SOLID + WARM),
    "steps": cantilever(BEAM, model=STEEL + SOLID + "*AMPLITUDE,NAME=HALF\n0,0,2,1\n") + SECOND,
    "tilted": cantilever(BEAM, "*CLOAD\nTIP,2,10\n", TILTED).replace("\n3,1,1,5,1,-1", "\n40,1,1,50,1,-1"),
    **{name: cantilever(bar(name, (8, 2, 2), (40, 10, 10))) for name in ("C3D8", "C3D8I", "C3D8R", "C3D20")},
    "locking": cantilever(bar("C3D8", (5, 2, 2), (200, 10, 10))),
    "slender-C3D8I": cantilever(bar("C3D8I", (5, 2, 2), (200, 10, 10))),
    **{
        name: cantilever(bar(name, (8, 3), (40, 10)), "*DLOAD\nTOP,P3,0.1\n", STEEL + SOLID + "5\n").replace(
            "FIX,1,3", "FIX,1,2"
        )
        for name in ("CPS4", "CPS4R", "CPS8", "CPE4R", "CPE8R")
    },
    "ring": cantilever(RING, "*DLOAD\nROOT,P4,100\n").replace("FIX,1,3", "NALL,2,2"),
    "disc": cantilever(RING, "*DLOAD\nTOP,P3,1\n").replace("FIX,1,3", "FIX,1,2"),
    "tied": cantilever(HALVES, "*CLOAD\nTIP2,3,-1\n", STEEL + SOLID + TIE),
    "rigid": cantilever(
        BEAM,
        "*CLOAD\n901,3,-10\n902,1,500\n",
        STEEL + SOLID + "*NODE\n901,70,5,5\n902,70,5,5\n*RIGID BODY,NSET=TIP,REF NODE=901,ROT NODE=902\n",
    ),
    "loose": cantilever(HALVES, "*CLOAD\nTIP2,3,-1\n"),
    "sliding": cantilever(BEAM, "*DLOAD\nEND,P4,-10\n").replace("FIX,1,3", "FIX,1,1"),
    "hinged": cantilever(BEAM).replace("FIX,1,3", "1,1,3\n2,1,3\n3,1,3"),
    "stretched": cantilever(BEAM, "*DLOAD\nEND,P4,-100\n").replace("210000", "210"),
    "thick": cantilever(bar("CPS8", (8, 3), (40, 10)), "*DLOAD\nEND,P2,-10\n", STEEL + SOLID + "9\n").replace(
        "FIX,1,3", "FIX,1,2"
    ),
    "unloaded": cantilever(BEAM, ""),
    "soft": cantilever(BEAM, "*DLOAD\nTOP,P2,20\n").replace("210000", "210"),
    "far": cantilever(bar("C3D20", (12, 1, 1), (200, 5, 5)), "*DLOAD\nTOP,P2,0.4\n", step="*STEP,NLGEOM"),
    "plastic": cantilever(BEAM, "*DLOAD\nTOP,P2,3\n", PLASTIC, stored=STORED[:-1] + ",PEEQ\n"),
    "burst": cantilever(RING, "0.1,1\n*DLOAD\nROOT,P4,150\n", PLASTIC, "*STEP,NLGEOM", LAST).replace(
        "FIX,1,3", "NALL,2,2"
    ),
    "unloading": cantilever(BEAM, "*DLOAD\nTOP,P2,3\n", PLASTIC, stored=LAST)
    + "*STEP\n*STATIC\n*DLOAD,OP=NEW\n*END STEP\n",
    "bent": cantilever(
        bar("C3D8R", (12, 2, 4), (60, 10, 10)), "0.1,1\n*BOUNDARY\nTIP,3,3,-8\n", PLASTIC, stored=LAST
    ),
    "necking": cantilever(
        bar("CPE8R", (16, 2), (60, 5)),
        "0.02,1,1e-5,0.05\n*BOUNDARY\nTIP,1,1,12\nTIP,2,2\n",
        PLASTIC.replace("400,0.1", "230,0.05\n250,0.15\n300,1") + "1\n",
        "*STEP,NLGEOM,INC=500",
        LAST,
    ).replace("FIX,1,3", "FIX,1,2"),
    "collapsed": cantilever(
        BEAM, "0.2,1\n*DLOAD\nTOP,P2,10\n", STEEL + "*PLASTIC\n200,0\n" + SOLID, stored="*NODE FILE\nU\n"
    ),
    "shell": cantilever(
        bar("S8R", (4, 2), (100, 40)),
        "*DLOAD\nEALL,P,0.01\n",
        STEEL + "*SHELL SECTION,ELSET=EALL,MATERIAL=STEEL\n2\n",
        stored="*NODE FILE,OUTPUT=2D\nU,RF\n",
    ).replace("FIX,1,3", "FIX,1,6"),
    "film": heat(
        bar("C3D20", (6, 1, 1), (0.3, 0.05, 0.05)),
        "*FILM\nTOP,F2,300,80\n*RADIATE\nTOP,R2,300,0.8\n*DFLUX\nEND,S4,5000\n",
    ),
    "cooling": heat(
        bar("C3D8", (8, 1, 2), (0.1, 0.02, 0.02)),
        "*FILM\nTOP,F2,300,80\n",
        STEEL.replace("7.85e-9", "7850") + "*SPECIFIC HEAT\n460\n",
    )
    .replace("TRANSFER,STEADY STATE", "TRANSFER,DELTMX=60\n2,60")
    .replace("NODE FILE", "NODE FILE,FREQUENCY=999")
    .replace("EL FILE", "EL FILE,FREQUENCY=999"),
    "pipe": heat(bar("CAX8", (8, 2), (0.05, 0.02), start=0.05), "*FILM\nEND,F2,300,500\n"),
}

if __name__ == "__main__":
    with (
        TemporaryDirectory() as folder,
        tarfile.open(Path(__file__).with_name("jobs.tar.xz"), "w:xz") as archive,
    ):
        for name, text in DECKS.items():
            (deck := Path(folder, name, "job.inp")).parent.mkdir()
            deck.write_text(text)
            assert solve(deck, 60) == (name != "collapsed"), name
            for suffix in (".inp", ".frd", ".sta"):
                archive.add(deck.with_suffix(suffix), f"{name}/job{suffix}")
