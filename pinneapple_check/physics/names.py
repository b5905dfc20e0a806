"""What each name in an equation or a declared value stands for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from pinneapple_check.errors import DeclarationError, Key, nearest
from pinneapple_check.expressions import Call, Expression, ExpressionError, Name, Number
from pinneapple_check.fields.quantities import bare, fields_in_role
from pinneapple_check.numerics.terms import ZERO, Variable
from pinneapple_check.numerics.terms.algebra import product, simplify
from pinneapple_check.numerics.terms.expansion import Value, components
from pinneapple_check.physics.kinds import VECTORS, Physics
from pinneapple_check.units import Unit, si_name, unit

E = TypeVar("E", bound=Expression)
MAX_OPERATIONS = 5000


class FieldTable(NamedTuple):
    """What a result stores, or a model takes and gives."""

    axes: Sequence[str]
    fields: Mapping[str, int]
    """With their numbers of components."""
    unit_of: Callable[[str], Unit | None]
    """Of a field, a coordinate or "t"."""
    inputs: Sequence[str] = ()
    """Those fields that are a model's inputs, and so count as declared parameters."""
    unnamed: bool = False
    """A model gives one bare array."""
    aliases: Mapping[str, str] = {}
    """The coordinate for which a stored name or an input stands."""
    meanings: Mapping[str, str] = {}
    """What the file says that a field is, such as CF's standard name."""
    is_globe: bool = False


class Names:
    """A name is a parameter, else a role, else a field, else a coordinate."""

    def __init__(
        self,
        field_table: FieldTable,
        parameters: Mapping[str, Expression],
        roles: Mapping[str, Sequence[str]],
        kind: Physics | None,
    ) -> None:
        self.field_table, self.parameters, self.roles, self.kind = field_table, parameters, roles, kind
        self.axes = sorted(field_table.axes)
        self._values: dict[tuple[str, frozenset[str]], Value] = {}

    def in_si(self, name: str, within: tuple[str, ...] = ()) -> Value:
        """As an equation means it. `within` are the parameters whose values are being worked out."""
        if name in self.parameters and name not in within:
            return self._parameter(name, within)
        found = self._stored(name, within)
        return self._to_si(found) if isinstance(found, Expression) else list(map(self._to_si, found))

    def as_stored(self, name: str) -> Value:
        """As a boundary or initial value means it: fields and coordinates keep the units of the file."""
        return self._parameter(name, ()) if name in self.parameters else self._stored(name, ())

    def integrand(self, expression: Expression, in_si: bool = False) -> Expression:
        """A scalar, to be integrated over the coordinates as they are stored."""
        scalar, *more = components(expression, self.in_si if in_si else self.as_stored, self.axes)
        if more:
            raise DeclarationError(f"{expression} is a vector: integrate one component, as in U[0]")
        lengths = (self.field_table.unit_of(axis) for axis in self.axes if in_si)
        return product(scalar, *(Number(each.factor) for each in lengths if each))

    def field(self, name: str, key: Key = ()) -> list[Variable]:
        """Every stored component of a field or role, those along a flat axis too."""
        if name in self.roles:
            return [each for part in self.roles[name] for each in self._components(part, ("roles", name))]
        if self.kind and name in self.kind.roles and (parts := self._usual(name)):
            return [each for part in parts for each in self._components(part, key)]
        return self._components(name, key)

    def has(self, name: str) -> bool:
        usual = bool(self.kind and name in self.kind.roles and self._usual(name))
        stored = self.field_table.fields
        return name in self.roles or usual or name in stored or list(map(bare, stored)).count(name) == 1

    def along_axes(self, parts: Sequence[E], what: str, key: Key) -> list[E]:
        """A vector's components along the axes. One of three leaves out those along a flat axis."""
        if len(parts) == len(self.axes):
            return list(parts)
        if self.axes and len(parts) <= 3 and "xyz".index(self.axes[-1]) < len(parts):
            return [parts["xyz".index(axis)] for axis in self.axes]
        axes = ", ".join(self.axes) or "none"
        raise DeclarationError(f"{what} has {len(parts)} components, and the axes are {axes}", key)

    def _usual(self, role: str) -> list[str]:
        """The fields that have a role's usual name, or those of its components."""
        table = self.field_table
        fields = {name: count for name, count in table.fields.items() if name not in table.inputs}
        is_vector = role in VECTORS and len(self.axes) > 1
        for name in (role, *(each for each in fields if each.lower() == role.lower())):
            if name in fields and (fields[name] > 1) >= is_vector:
                return [name]
        if len(swept := [name for name in fields if bare(name) == role]) == 1 and not is_vector:
            return swept
        scalars = {name: 1 for name in table.inputs if role in VECTORS}
        return fields_in_role(role, scalars | fields, self.axes, table.meanings)

    def _components(self, name: str, key: Key) -> list[Variable]:
        fields = self.field_table.fields
        alike = [each for each in fields if each.casefold() == name.casefold()]
        alike = [each for each in fields if bare(each) == name] or alike
        if name not in fields and len(alike) != 1:
            raise DeclarationError(f"there is no field '{name}'; {nearest(name, fields)}", key)
        name = name if name in fields else alike[0]
        if fields[name] == 1:
            return [Variable(name, name)]
        suffixes = "xyz" if fields[name] <= 3 else range(fields[name])
        return [Variable(f"{name}.{suffixes[i]}", name, i) for i in range(fields[name])]

    def _parameter(self, name: str, within: tuple[str, ...]) -> Value:
        """Worked out once, as a chain of parameters may use each many times."""
        used, pending = set[str](), [name]
        while pending:
            further = (self.parameters[pending.pop()].names & self.parameters.keys()) - used
            used |= further
            pending += further
        if (key := (name, frozenset(used.intersection(within)))) not in self._values:
            self._values[key] = self._worked_out(name, within)
        return self._values[key]

    def _worked_out(self, name: str, within: tuple[str, ...]) -> Value:
        key, declared = ("parameters", name), self.parameters[name]
        try:
            parts = components(declared, lambda each: self.in_si(each, (*within, name)), self.axes)
        except ExpressionError as error:
            raise DeclarationError(f"in the parameter {name}: {error}", key) from None
        if any(next(islice(part.walk(), MAX_OPERATIONS, None), None) for part in parts):
            message = (
                f"written out, the parameter {name} has over {MAX_OPERATIONS:,} parts: store it as a field"
            )
            raise DeclarationError(message, key)
        is_list = isinstance(declared, Call) and declared.function == "vector"
        return self.along_axes(parts, f"the parameter {name}", key) if is_list or parts[1:] else parts[0]

    def _stored(self, name: str, within: tuple[str, ...]) -> Value:
        is_source = self.kind and name in self.kind.optional and not within
        if is_source and name not in self.roles and self.field_table.fields.get(name) != 1:
            return ZERO  # a stored vector q is a heat flux, and no source
        if self.has(name):
            parts = self.field(name)
            is_radial = (
                self.kind and name in VECTORS and list(self.field_table.aliases.get("r", "")) == self.axes
            )
            return (
                parts[0]
                if len(parts) == 1 and not is_radial
                else self.along_axes(parts, f"the field {name}", ("roles", name))
            )
        if (axis := self.field_table.aliases.get(name, name)) in (*self.axes, "t"):
            return Name(axis)
        if self.kind and not within:
            if name in self.kind.roles:
                stored = ", ".join(list(self.field_table.fields)[:12]) or "none"
                cure = f'name it with roles = {{ {name} = "..." }} (the fields are {stored})'
                raise DeclarationError(f"{self.kind.title} needs the field {name}: {cure}", ("physics",))
            if name in self.kind.parameters:
                cure = f"add parameters = {{ {name.replace('_', '-')} = ... }}"
                raise DeclarationError(f"{self.kind.title} needs {name}: {cure}", ("parameters",))
        if name in within:
            raise ExpressionError(f"no field is called '{name}', and a parameter cannot be its own value")
        if self.field_table.unnamed:
            raise ExpressionError(
                f'the model\'s output has no name: if it is {name}, add outputs = ["{name}"]'
            )
        known = [*self.parameters, *self.roles, *self.field_table.fields, *self.axes]
        raise ExpressionError(f"'{name}' is no field, parameter or coordinate; {nearest(name, known)}")

    def unit(self, leaf: Expression) -> Unit | None:
        assert isinstance(leaf, Name)
        return self.field_table.unit_of(leaf.field if isinstance(leaf, Variable) else leaf.name)

    def from_si(
        self, value: Expression, text: str, field: Variable, key: Key, per: Unit | None
    ) -> Expression:
        """A value that was typed in the unit `text`, in the unit of a field or of its gradient."""
        if (own := self.unit(field)) is None:
            own = Unit(1.0, 0.0, unit(text).powers)
        elif per:
            own = own._replace(offset=0.0, powers=tuple(map(float.__sub__, own.powers, per.powers)))
        if own.powers != unit(text).powers:
            message = (
                f"the value is in {text}, where {field.field} calls for a unit like {si_name(own.powers)}"
            )
            raise DeclarationError(message, key)
        factor = own.factor / (per.factor if per else 1.0)
        return simplify(Call("/", (Call("-", (value, Number(own.offset))), Number(factor))))

    def _to_si(self, leaf: Expression) -> Expression:
        if not isinstance(leaf, Name) or (own := self.unit(leaf)) is None:
            return leaf
        return simplify(Call("+", (Call("*", (Number(own.factor), leaf)), Number(own.offset))))
