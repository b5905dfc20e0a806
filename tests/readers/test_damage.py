"""Whatever is done to a file, it is read or refused with a message."""

import re

import h5py
import numpy as np
import pytest

from pinneapple_check.errors import PinneappleError, Unreadable
from pinneapple_check.readers import Layout, read_result
from tests.readers import vtk_files as files

NUMBERS = [b"0", b"-1", b"7", b"99999999999", b"1e400", b"nan", b""]
GRID = {"t": np.arange(2.0), "x": np.arange(3.0), "u": np.ones((2, 3))}
XDMF = """<Xdmf><Domain><Grid GridType="Collection" CollectionType="Temporal"><Grid><Time Value="1"/>
<Topology TopologyType="Mixed" NumberOfElements="2">
<DataItem Dimensions="9" NumberType="Int">4 0 1 2 3 3 0 2 3</DataItem></Topology>
<Geometry GeometryType="XY"><DataItem Dimensions="4 2">0 0 1 0 1 1 0 1</DataItem></Geometry>
<Attribute Name="T" Center="Cell"><DataItem Dimensions="2">1 2</DataItem></Attribute>
</Grid></Grid></Domain></Xdmf>"""


def _hdf5(path):
    with h5py.File(path, "w") as file:
        file.update(GRID)


WRITERS = {
    "text.vtu": lambda path: files.write(files.mixed_mesh(True), path, "SetDataModeToAscii"),
    "raw.vtu": lambda path: files.write(files.mixed_mesh(), path, "EncodeAppendedDataOff"),
    "inline.vtp": lambda path: files.write(
        files.surface(), path, "SetDataModeToBinary", "SetCompressorTypeToNone"
    ),
    "pieces.vti": lambda path: files.write(files.image(["cells"]), path, pieces=2),
    "text.vtr": lambda path: files.write(files.rectilinear(), path, "SetDataModeToAscii"),
    "text.vtk": lambda path: files.write(files.mixed_mesh(True), path, "SetFileVersion 42"),
    "image.vtk": lambda path: files.write(files.image(), path, "SetFileTypeToBinary"),
    "mixed.xdmf": lambda path: path.write_text(XDMF),
    "grid.npz": lambda path: np.savez_compressed(path, **GRID),
    "u.npy": lambda path: np.save(path, GRID["u"]),
    "grid.h5": _hdf5,
    "points.csv": lambda path: path.write_text(
        'Run 1\nt;x [m];"U:0";U:1\n0;0,5;1;2\n0;1;;3\n1;0,5;2;2\n1;1;4;5\n'
    ),
}


def damaged(data, random):
    at, how = int(random.integers(len(data))), random.integers(4)
    numbers = list(re.finditer(rb"\d+", data))
    if how == 0:
        return data[:at] + data[at + int(random.integers(1, 40)) :]
    if how == 1 or not numbers:
        return data[:at] + random.bytes(1) + data[at + 1 :]
    number = numbers[random.integers(len(numbers))]
    return data[: number.start()] + NUMBERS[random.integers(len(NUMBERS))] + data[number.end() :]


def read_everything(path):
    for frame in read_result(path, Layout(time="all")).frames:
        for field in frame.fields.values():
            assert field.values.shape == field.shape
            if field.values.size:
                frame.geometry.place(field.on, field.values.size // field.components - 1)


def fuzz(path, rounds, seed=0):
    """How many of the damaged files were refused."""
    WRITERS[path.name](path)
    data, random, refused = path.read_bytes(), np.random.default_rng(seed), 0
    for index in range(rounds):
        (copy := path.with_stem(str(index))).write_bytes(damaged(data, random))
        try:
            read_everything(copy)
        except PinneappleError:
            refused += 1
        copy.unlink()
    return refused


@pytest.mark.parametrize("name", WRITERS)
def test_random_damage(tmp_path, name):
    assert fuzz(tmp_path / name, 60) > 0


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "points.csv"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    with pytest.raises(Unreadable):
        read_everything(path)
