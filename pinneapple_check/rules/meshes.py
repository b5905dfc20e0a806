"""PC751 and PC752: the mesh by itself. Each kind of mesh has its own function under each rule."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pinneapple_check.records import Check, Status, counted, judge, number, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.subjects import structures

if TYPE_CHECKING:
    from pinneapple_check.fields.geometry import Geometry
    from pinneapple_check.fields.polymesh import PolyMesh
    from pinneapple_check.numerics.fem.validity import MeshFault
    from pinneapple_check.targets.result import ResultTarget
    from pinneapple_check.targets.setup import SetupTarget

MESHED = ("result", "setup")


@rule(
    "PC751",
    "invalid-mesh",
    on=MESHED,
    critical=True,
    claim=claims.RESOLVED,
    names_cure=True,
)
def invalid_mesh(target: ResultTarget | SetupTarget) -> Iterator[Check]:
    """Cells are inverted or tangled, or parts are not joined.

    Detects: In a finite-volume mesh, a cell whose volume is not above 0, and a face that points away from the
    cell behind it; that needs no result. Among elements, cells that are tangled or folded over each other,
    mid-side nodes in another code's order, a part of a deck that its supports leave free to slide or turn,
    and a displacement or a temperature that jumps between parts whose nodes were not merged. The measure is
    their number. The solution is then not judged. These are warnings: a jump with no physics declared, as it
    may be a contact; a cut within one part that slides or overlaps, as it may be a crack; and a free motion
    that makes under 1 % of the displacement.

    Assumes: A mesh that moves is judged at the judged time. Elements that are sound without their stored
    displacement were crushed by the solution, and are no fault of the mesh.

    Cannot see: Cells that overlap without being neighbours, a folded element that was renumbered to face
    the right way, and a mesh in the wrong unit. A crack that opens, and a file that keeps each cell apart,
    are no fault. Without a deck, a missing support.

    Method: Volumes and normals come from the points, by pyramids on each face. An element's Jacobian must
    keep its sign at the Gauss points, and the faces of those round a node must close.

    Fix: Make the mesh again. Look for a misplaced vertex, or a layer that collapsed, at the place given.
    """
    from pinneapple_check.fields.polymesh import PolyMesh

    if isinstance(mesh := target.geometry, PolyMesh):
        yield _invalid_volumes(mesh)
    elif (found := structures(target)) and found.mesh_faults is not None:
        yield _invalid_elements(found.frame.geometry, found.mesh_faults)


@rule(
    "PC752",
    "poor-mesh",
    on=MESHED,
    severity="warning",
    tolerances=["non-orthogonality", "skewness"],
    claim=claims.RESOLVED,
    names_cure=True,
)
def poor_mesh(target: ResultTarget | SetupTarget) -> Iterator[Check]:
    """Cells are too skewed or non-orthogonal to trust.

    Detects: In a finite-volume mesh, an inner face whose normal is over `non-orthogonality` degrees from the
    line between its cells, or whose skewness is over `skewness`. It needs no result.

    Assumes: The limits are those at which checkMesh warns.

    Cannot see: Whether the bad cells lie where the flow matters, and a mesh that is too coarse, which a
    `[[study]]` finds.

    Method: Both measures are formed as checkMesh does, from the centres of cells and faces.

    Fix: Improve the mesh at the place given. If it must stay, use `limited` or `corrected` schemes with
    non-orthogonal correctors, and raise the tolerance.
    """
    from pinneapple_check.fields.polymesh import PolyMesh

    if isinstance(mesh := target.geometry, PolyMesh) and mesh.inner_count:
        yield from _poor_volumes(mesh, target.tolerance("non-orthogonality"), target.tolerance("skewness"))


def _where(mesh: Geometry, on: str, index: Any) -> tuple[str, dict[str, Any]]:
    from pinneapple_check.physics.findings import at

    place = mesh.place(on, int(index))
    return at(place), {"worst": place}


def _invalid_volumes(mesh: PolyMesh) -> Check:
    volumes, angles = mesh.volumes, mesh.angles_from(90)
    cells, faces = int((~(volumes > 0)).sum()), len(angles)
    if not cells + faces:
        return verdict(True, f"all {mesh.cell_count:,} cells are valid", subject="cells", value=0.0)
    where, evidence = _where(mesh, *(("cells", volumes.argmin()) if cells else ("faces", mesh.quality.worst)))
    parts = [f"{counted(cells, 'cell')} with a volume down to {number(volumes.min())}"] * bool(cells)
    parts += [f"{counted(faces, 'face')} turned by up to {angles.max():.0f} degrees"] if faces else []
    message = f"the mesh is tangled{where}, and has {' and '.join(parts)}; make it again"
    return verdict(False, message, subject="cells", value=cells + faces, tolerance=0.0, evidence=evidence)


def _invalid_elements(mesh: Geometry, faults: Sequence[MeshFault]) -> Check:
    if not faults:
        return verdict(True, "the elements are valid", subject="cells", value=0.0)
    subject, count, node, message, certain = faults[0]
    where, evidence = _where(mesh, "points", node)
    status = Status.FAIL if certain else Status.WARN
    return Check(status, message.replace("{at}", where), subject, count, 0.0, evidence=evidence)


def _poor_volumes(mesh: PolyMesh, most_angle: float, most_skew: float) -> Iterator[Check]:
    angles, _, mean, worst = mesh.quality
    where, evidence = _where(mesh, "faces", worst)
    count = int((mesh.angles_from(most_angle) > most_angle).sum())
    yield judge(
        "the largest non-orthogonality, in degrees,",
        angles.max(),
        most_angle,
        detail=f"the mean is {mean:.0f}; improve the mesh at {counted(count, 'face')}, the worst{where}",
        subject="non-orthogonality",
        evidence={**evidence, "mean": mean},
        extent={"share": count / mesh.inner_count} if count else {},
    )
    faces, skews = mesh.skewed_faces(most_skew)
    if not len(faces):
        yield verdict(True, f"no inner face has a skewness over {number(most_skew)}", subject="skewness")
        return
    where, evidence = _where(mesh, "faces", faces[skews.argmax()])
    detail = f"improve the mesh at {counted(len(faces), 'face')}, the worst{where}"
    yield judge(
        "the largest skewness", skews.max(), most_skew, detail=detail, subject="skewness", evidence=evidence
    )
