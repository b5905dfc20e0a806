"""OpenFOAM's long lists of numbers, in text or binary."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from pinneapple_check.errors import Unreadable
from pinneapple_check.readers.numerals import parse_numbers
from pinneapple_check.solvers.openfoam.sources import PIECE, Source

WIDTHS = {"scalar": 1, "label": 1, "sphericalTensor": 1, "vector": 3, "symmTensor": 6, "tensor": 9}
MAX_COUNT = 2**31 - 1
MAPPED_BYTES = 1 << 22
"""A binary list of this size is used where it lies. Shorter ones are copied, which closes their file."""

NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|nan|inf)"
GAP = rb"(?:\s++|//[^\n]*+|/\*(?s:.*?)\*/)*+"
_OPENING = re.compile(GAP + rb"(\d{1,18})?" + GAP + rb"([({]?)")
_COMMENT = re.compile(rb"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)")
_BLANK = re.compile(rb"\s")
_UNBRACKET = bytes.maketrans(b"()", b"  ")
_AS_DIGITS = bytes(
    byte if 48 <= byte < 58 else ord(" " if byte in b"() \r\n" else "!") for byte in range(256)
)
_AS_JSON = bytes(
    byte if byte in b"0123456789.eE+-" else ord(" " if byte in b"()\r" else "," if byte in b" \n" else "!")
    for byte in range(256)
)


class Encoding(NamedTuple):
    binary: bool = False
    label: str = "<i4"
    scalar: str = "<f8"


def read_list(source: Source, offset: int, element: str, encoding: Encoding) -> tuple[NDArray[Any], int]:
    """The list that starts at `offset`, as `(n,)` or `(n, width)`, and the offset after it."""
    count, bracket, start = _opening(source, offset)
    width = WIDTHS[element]
    dtype = np.dtype(encoding.label if element == "label" else encoding.scalar)
    if not bracket:
        values, stop = np.empty(0, dtype), start
    elif encoding.binary and bracket == b"(" and count is not None:
        stop = start + count * width * dtype.itemsize + 1
        if stop > source.stop or source.data[stop - 1 : stop] != b")":
            raise _cut_short(source, start, count)
        values = np.frombuffer(source.data, dtype, count * width, start)
        values = values.astype(dtype.type, copy=values.nbytes < MAPPED_BYTES)
    else:
        text, stop = _enclosed(source, start, count, b"}" if bracket == b"{" else b")", width > 1)
        values = _numbers(text, element == "label")
    if bracket == b"{" and len(values) == width and count is not None:
        return np.broadcast_to(values, (count, width) if width > 1 else count), stop
    if len(values) % width or count not in (None, len(values) // width):
        raise source.damaged(
            f"a list of {count or 'whole'} {element}s holds {len(values) / width:.10g}: "
            "the file is cut short or damaged; write it again",
            start,
        )
    return values.reshape(-1, width) if width > 1 else values, stop


def read_faces(source: Source, offset: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The nodes of all faces and where each face starts, from text such as `2(3(0 1 2) 4(0 1 3 4))`."""
    count, _, start = _opening(source, offset)
    text, _ = _enclosed(source, start, count, b")", True)
    sizes = [np.zeros(1, np.int32)]

    def nodes_of(piece: Source) -> NDArray[Any]:
        nodes, own_sizes = _faces(piece)
        sizes.append(own_sizes.astype(np.int32))
        return nodes

    nodes = _joined(map(nodes_of, _pieces(text, re.compile(rb"\)"))), text, np.int32)
    starts = np.concatenate(sizes).cumsum(dtype=np.int32 if len(nodes) <= MAX_COUNT else np.int64)
    if count not in (None, len(starts) - 1):
        raise source.damaged(f"a list of {count} faces holds {len(starts) - 1}; write the mesh again", start)
    return nodes, starts


def _faces(piece: Source) -> tuple[NDArray[Any], NDArray[Any]]:
    text = piece.data[piece.start : piece.stop]
    numbers, count = _parse(piece, text, True), np.count_nonzero(np.frombuffer(text, np.uint8) == ord("("))
    if count and len(numbers) and len(numbers) == count * (int(numbers[0]) + 1):
        table = numbers.reshape(count, -1)
        if (table[:, 0] == numbers[0]).all():
            return table[:, 1:].ravel(), table[:, 0]
    # Faces of mixed sizes: mark each bracket with a number that no node has.
    marked = _parse(piece, text.replace(b"(", b" -1 ").replace(b")", b" -2 "), True)
    opens, closes = np.flatnonzero(marked == -1), np.flatnonzero(marked == -2)
    if len(opens) != len(closes):
        raise piece.damaged("the brackets of a face do not match; write the mesh again", piece.start)
    inside = np.cumsum((marked == -1).astype(np.int8) - (marked == -2)) > 0
    return marked[inside & (marked != -1)], closes - opens - 1


def _opening(source: Source, offset: int) -> tuple[int | None, bytes, int]:
    match = _OPENING.match(source.data, offset, source.stop)
    assert match  # every part of the pattern is optional
    count = int(match[1]) if match[1] else None
    if not match[2] and count != 0:
        raise source.damaged("a list is missing here: the file is cut short or damaged", match.end())
    if count and count > MAX_COUNT:
        raise source.damaged(f"a list of {count} items is over the limit of {MAX_COUNT}", match.end())
    return count, match[2], match.end()


def _enclosed(
    source: Source, start: int, count: int | None, closing: bytes, nested: bool
) -> tuple[Source, int]:
    """The inside of a list, without comments, and the offset after it.

    A list of lists is taken to fill the rest of its entry, which spares counting its brackets.
    """
    data, position, last, end, commented = source.data, start, -1, -1, False
    while nested or last < 0:
        if end < position:
            end = source.find(b";", position, source.stop)
            end = source.stop if end < 0 else end
        slash = source.find(b"/", position, end)
        search = data.rfind if nested else source.find
        if (found := search(closing, position, end if slash < 0 else slash)) >= 0:
            last, commented = found, position > start
        if slash < 0:
            break
        comment = _COMMENT.match(data, slash, source.stop)
        position = comment.end() if comment else slash + 1
    if last < 0:
        raise _cut_short(source, start, count)
    if commented:
        text = _COMMENT.sub(b" ", data[start:last])
        return Source(source.path, text, 0, len(text)), last + 1
    return source._replace(start=start, stop=last), last + 1


def _cut_short(source: Source, start: int, count: int | None) -> Exception:
    what = "a list" if count is None else f"a list of {count} values"
    return source.damaged(
        f"{what} has no end: the file is cut short, as by a full disk; write it again", start
    )


def _pieces(text: Source, boundary: re.Pattern[bytes]) -> Iterator[Source]:
    start = text.start
    while start < text.stop:
        match = boundary.search(text.data, min(start + PIECE, text.stop), text.stop)
        stop = match.end() if match else text.stop
        yield text._replace(start=start, stop=stop)
        start = stop


def _numbers(text: Source, whole: bool) -> NDArray[Any]:
    pieces = (_parse(each, each.data[each.start : each.stop], whole) for each in _pieces(text, _BLANK))
    return _joined(pieces, text, np.int32 if whole else np.float64)


def _joined(pieces: Iterable[NDArray[Any]], text: Source, dtype: type) -> NDArray[Any]:
    """Room for the most numbers that the text could hold costs nothing until it is written to."""
    values: NDArray[Any] = np.empty((text.stop - text.start) // 2 + 1, dtype)
    count = 0
    for piece in pieces:
        values[count : count + len(piece)] = piece
        count += len(piece)
    return values[:count]


def _short_labels(text: bytes) -> NDArray[Any] | None:
    """Whole numbers of up to seven digits, each converted within one 64-bit word: twice NumPy's speed."""
    padded = b" %s        " % text.translate(_AS_DIGITS)
    if b"!" in padded:
        return None
    is_digit = np.frombuffer(padded, np.uint8) > ord(" ")
    starts = np.flatnonzero(is_digit[1:] > is_digit[:-1])
    words: NDArray[Any] = np.ndarray(len(padded) - 8, "<u8", padded, 1, (1,)).take(starts)
    blanks = ~words & 0x1010101010101010  # a digit has this bit, and a space has not
    if not blanks.all():
        return None
    words <<= 69 - np.bitwise_count(blanks ^ (blanks - 1))  # drops the first space and all after it
    for mask, width in ((0x0F0F0F0F0F0F0F0F, 1), (0x00FF00FF00FF00FF, 2), (0x0000FFFF0000FFFF, 4)):
        words &= mask  # join neighbouring groups of `width` digits
        words *= (10**width << 8 * width) + 1
        words >>= 8 * width
    return words.astype(np.int32)


def _parse(piece: Source, text: bytes, whole: bool) -> NDArray[Any]:
    if whole and (labels := _short_labels(text)) is not None:
        return labels
    if not whole:
        # As OpenFOAM lays them out, the numbers become JSON, whose parser is four times as quick as NumPy's.
        with suppress(ValueError, OverflowError, struct.error):
            listed = from_json(b"[%s]" % text.translate(_AS_JSON).strip(b", "))
            return np.frombuffer(struct.pack(f"{len(listed)}d", *listed))  # thrice as quick as `fromiter`
    try:
        numbers = parse_numbers(
            text.translate(_UNBRACKET).decode("latin-1"), np.dtype(int if whole else float), ""
        )
    except Unreadable:
        number = rb"[-+]?\d++" if whole else NUMBER.encode()
        sound = re.compile(rb"(?:[\s()]*+%s(?![^\s()]))*+[\s()]*+" % number).match(
            piece.data, piece.start, piece.stop
        )
        at = sound.end() if sound else piece.start
        word = re.split(rb"[\s()]", piece.data[at : at + 20])[0].decode(errors="replace")
        raise piece.damaged(f"found {word!r} in a list of numbers; write the file again", at) from None
    return numbers.clip(-MAX_COUNT, MAX_COUNT) if whole else numbers
