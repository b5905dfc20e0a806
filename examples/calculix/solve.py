"""Write both jobs again, with CalculiX. Run it from the root: `python -m examples.calculix.solve`."""

from pathlib import Path

from benchmarks.calculix_job import bar, cantilever, solve

MESH = bar("C3D20R", (5, 2, 2), (100, 10, 10))
MODEL = "*MATERIAL,NAME=STEEL\n*ELASTIC\n210000,0.3\n*SOLID SECTION,ELSET=EALL,MATERIAL=STEEL\n"


def job(folder: Path, solved_with: float, mesh: str = MESH) -> None:
    """The deck that is left says 0.1 MPa, whatever the solver was given."""

    def deck(pressure: float) -> str:
        return cantilever("*INCLUDE,INPUT=mesh.inp\n", f"*DLOAD\nTOP,P2,{pressure:g}\n", MODEL)

    folder.mkdir(exist_ok=True)
    (folder / "mesh.inp").write_text(mesh)
    (folder / "beam.inp").write_text(deck(solved_with))
    assert solve(folder / "beam.inp")
    (folder / "beam.inp").write_text(deck(0.1))
    for other in [each for each in folder.iterdir() if each.suffix not in (".inp", ".frd", ".sta")]:
        other.unlink()


if __name__ == "__main__":
    job(Path(__file__).with_name("right"), 0.1)
    job(Path(__file__).with_name("wrong-load"), 1)
