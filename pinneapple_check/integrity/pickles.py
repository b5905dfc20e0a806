"""The names that a pickle would import, found by following its opcodes. Nothing is imported or called."""

from __future__ import annotations

import math
import os
import pickletools
import re
from collections.abc import Callable
from typing import IO, Any, NamedTuple

_TEXT = {"STRING", "BINSTRING", "SHORT_BINSTRING", "UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8"}
_INTEGERS = {"INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4"}
_PYTHON_2 = {"__builtin__": "builtins", "copy_reg": "copyreg"}
_JOBLIB_ARRAY = "joblib.numpy_pickle.NumpyArrayWrapper"
_GETATTR = "builtins.getattr"  # gives a method to call, if a user has allowed it
_OLD_NEW = "copyreg._reconstructor"  # how protocols 0 and 1 make an instance of its first argument
_OPAQUE = object()
MAX_NESTING = 8


class Unparsable(Exception):
    """What a loader would make of these bytes cannot be told."""


class Global(NamedTuple):
    module: str
    name: str

    def __str__(self) -> str:
        return f"{_PYTHON_2.get(self.module, self.module)}.{self.name}"


class _Made:
    """Stands for the result of a call."""

    def __init__(self, maker: Any, arguments: Any) -> None:
        self.maker = str(maker) if isinstance(maker, Global) else ""
        self.arguments = arguments
        self.state: Any = None


class PickleWalk:
    """One pickle, from the stream's position to its STOP. `spend` is called for each opcode."""

    def __init__(self, stream: IO[bytes], spend: Callable[[], None], depth: int = 0) -> None:
        self.stream, self.spend, self.depth = stream, spend, depth
        self.names: dict[Global, None] = {}
        self._well_formed = False
        self._stack: list[Any] = []
        self._outer: list[list[Any]] = []
        self._memo: dict[int, Any] = {}
        self._frame_end = 0

    @property
    def is_pickle(self) -> bool:
        """Whether it got further than other data do by chance, and names something."""
        return self._well_formed and any(each.name.replace(".", "_").isidentifier() for each in self.names)

    def run(self) -> Any:
        """The pickle's value, as far as it is plain data."""
        try:
            for opcode, argument, _ in pickletools.genops(self.stream):
                self.spend()
                if opcode.name == "STOP":
                    value, self._well_formed = self._stack.pop(), True
                    return value
                self._step(opcode, argument)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, MemoryError) as error:
            raise Unparsable(f"it is no whole pickle ({str(error)[:80]})") from None

    def _step(self, opcode: pickletools.OpcodeInfo, argument: Any) -> None:
        match name := opcode.name:
            case "MEMOIZE":
                self._memo[len(self._memo)] = self._stack[-1]
            case "PUT" | "BINPUT" | "LONG_BINPUT":
                self._memo[argument] = self._stack[-1]
            case "GET" | "BINGET" | "LONG_BINGET":
                self._stack.append(self._memo[argument])
            case "MARK":
                self._outer.append(self._stack)
                self._stack = []
            case "POP" if not self._stack:
                self._stack = self._outer.pop()
            case "PROTO":
                self._well_formed |= 2 <= argument <= 5
            case "FRAME":
                self._frame_end = self.stream.tell() + argument
            case "EXT1" | "EXT2" | "EXT4":
                raise Unparsable("it names an object by an extension code")
            case _ if name in _TEXT or name in _INTEGERS:
                self._stack.append(argument)
            case _:
                operands = self._operands(opcode.stack_before)
                self._stack += [self._result(name, argument, operands)] * len(opcode.stack_after)

    def _operands(self, needed: list[pickletools.StackObject]) -> list[Any]:
        count, marked = len(needed), []
        if pickletools.markobject in needed:
            count, marked, self._stack = needed.index(pickletools.markobject), self._stack, self._outer.pop()
        return [*reversed([self._stack.pop() for _ in range(count)]), *marked]

    def _result(self, name: str, argument: Any, operands: list[Any]) -> Any:
        match name:
            case "GLOBAL":
                return self._global(*argument.split(" "))
            case "STACK_GLOBAL":
                return self._global(*operands)
            case "INST":
                return self._call(self._global(*argument.split(" ")), operands)
            case "OBJ":
                return self._call(operands[0], operands[1:])
            case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
                return self._call(operands[0], operands[1])
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3" | "EMPTY_TUPLE":
                return operands
            case "DICT" | "EMPTY_DICT":
                return self._change("SETITEMS", {}, operands)
            case "BUILD" | "SETITEM" | "SETITEMS" | "APPEND" | "APPENDS" | "ADDITEMS":
                return self._change(name, operands[0], operands[1:])
            case "DUP" | "READONLY_BUFFER":
                return operands[0]
        return None if name == "NONE" else _OPAQUE

    def _global(self, module: Any, name: Any) -> Global:
        if not (isinstance(module, str) and isinstance(name, str)):
            raise Unparsable("it computes the name that it imports")
        self.names[Global(module, name)] = None
        return Global(module, name)

    def _call(self, maker: Any, arguments: Any) -> _Made:
        if isinstance(maker, _Made) and maker.maker != _GETATTR:
            raise Unparsable("it calls an object that it has built")
        self._well_formed |= isinstance(maker, Global)
        if isinstance(maker, Global) and str(maker) == _OLD_NEW and isinstance(arguments, list):
            return self._call(arguments[0], arguments[1:])
        return _Made(maker, arguments)

    def _change(self, name: str, target: Any, items: list[Any]) -> Any:
        if isinstance(target, Global):
            raise Unparsable(f"it alters {target} itself")
        if isinstance(target, dict) and name.startswith("SETITEM"):
            pairs = zip(items[::2], items[1::2], strict=True)
            target.update((key, value) for key, value in pairs if isinstance(key, str))
        elif isinstance(target, _Made) and name == "BUILD":
            target.state = items[0]
            if target.maker == _JOBLIB_ARRAY:
                self._pass_array(target.state)
        return target

    def _pass_array(self, state: Any) -> None:
        """joblib puts an array's bytes between two opcodes, and objects in a pickle of their own."""
        if self.stream.tell() < self._frame_end or self.depth >= MAX_NESTING:
            raise Unparsable("an array lies where joblib puts none")
        if (size := _item_size(state["dtype"])) is None:
            inner = PickleWalk(self.stream, self.spend, self.depth + 1)
            inner.names = self.names
            inner.run()
            return
        shape = state["shape"]
        if len(shape) > 64 or not all(isinstance(length, int) and 0 <= length < 2**63 for length in shape):
            raise Unparsable("an array has an impossible shape")
        padding = 0 if state.get("numpy_array_alignment_bytes") is None else self.stream.read(1)[0]
        self.stream.seek(padding + size * math.prod(shape), os.SEEK_CUR)


def _item_size(dtype: Any) -> int | None:
    """The bytes of one entry, or `None` if it holds objects. The layout is that of `dtype.__reduce__`."""
    code = re.fullmatch(r"([biufcmMOSUV])(\d{1,10})", dtype.arguments[0])
    if dtype.maker != "numpy.dtype" or code is None:
        raise Unparsable("an array has an unknown type")
    size, flags = dtype.state[5], dtype.state[7]
    if code[1] == "O" or flags & 1:
        return None
    return max(0, int(size if code[1] in "SUV" else code[2]))
