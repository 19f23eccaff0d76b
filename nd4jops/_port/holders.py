"""The static members of the classes that an op uses, and Java's order of looking for one."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from nd4jops._port.declarations import (
    DeclaredOp,
    Field,
    Method,
    most_specific,
    read_fields,
    read_method,
    supertypes,
)
from nd4jops._port.javatypes import Type
from nd4jops._port.project import enclosing
from nd4jops._port.source import assignments, part, parts, text, walk


@dataclass
class _Statics:
    fields: dict[str, Field] = field(default_factory=dict)
    methods: dict[str, list[Method]] = field(default_factory=dict)


class Holders:
    def __init__(self, op: DeclaredOp) -> None:
        self._op = op
        #: The fields of other classes that are not constants.
        self.variables: set[Field] = set()
        self._ancestries: dict[Node, list[Node]] = {}
        self._public: dict[Node, _Statics] = {}
        self._statics = {each: _Statics() for each in op.classes}
        for member in op.all_fields:
            if member.is_static:
                self._statics[op.classes[member.depth]].fields[member.name] = member
        for method in (each for each in op.methods if each.is_static):
            self._statics[op.classes[method.depth]].methods.setdefault(method.name, []).append(
                method
            )

    def field(self, name: str, home: Node, is_qualified: bool) -> Field | None:
        """`Home.name`, or `name` in the code of `home`."""
        places = (each for group in self._groups(name, home, is_qualified) for each in group)
        return next((each.fields[name] for each in places if name in each.fields), None)

    def method(self, name: str, types: list[Type], home: Node, is_qualified: bool) -> Method | None:
        for group in self._groups(name, home, is_qualified):
            if namesakes := [each for place in group for each in place.methods.get(name, ())]:
                return most_specific(namesakes, types)
        return None

    def _groups(self, name: str, home: Node, is_qualified: bool) -> Iterator[Iterator[_Statics]]:
        """The class, and for a bare name each that it is nested in and then the static imports."""
        yield self._inherited(home)
        if is_qualified:
            return
        outer: Node | None = home
        while outer and (outer := enclosing(outer)):
            yield self._inherited(outer)
        file = self._op.project.file_of(home)
        for imported in (name, "*"):
            names = file.source.static_imports.get(imported, ())
            owners = filter(None, (self._op.declaration(each, file) for each in names))
            yield (place for owner in owners for place in self._inherited(owner, is_outside=True))

    def _inherited(self, home: Node, is_outside: bool = False) -> Iterator[_Statics]:
        if home not in self._ancestries:
            self._ancestries[home] = ancestry = [home]
            for each in ancestry:
                file = self._op.project.file_of(each)
                parents = (self._op.project.resolve(name, file) for name in supertypes(each))
                ancestry += [one for one in parents if one is not None and one not in ancestry]
        for each in self._ancestries[home]:
            if each not in self._statics:
                self._statics[each] = self._read(each)
            yield self._statics[each] if each == home and not is_outside else self._shared(each)

    def _shared(self, holder: Node) -> _Statics:
        """Without the private members, which are neither inherited nor imported."""
        if holder not in self._public:
            own = self._statics[holder]
            self._public[holder] = _Statics(
                {
                    name: each
                    for name, each in own.fields.items()
                    if "private" not in each.modifiers
                },
                {
                    name: [each for each in namesakes if "private" not in each.modifiers]
                    for name, namesakes in own.methods.items()
                },
            )
        return self._public[holder]

    def _read(self, holder: Node) -> _Statics:
        statics, members = _Statics(), parts(part(holder, "body"))
        if members and members[-1].type == "enum_body_declarations":
            members = parts(members[-1])
        # By name, so a local of the same name counts too. A static block may pass an array on.
        targets = (each.child_by_field_name("array") or each for each in assignments(holder))
        changed = {text(each.child_by_field_name("field") or each) for each in targets}
        blocks = (each for each in members if each.type == "static_initializer")
        in_blocks = {text(n) for each in blocks for n in walk(each) if n.type == "identifier"}
        for member in members:
            if member.type in ("field_declaration", "constant_declaration"):
                for found in read_fields(self._op, member, 0):
                    found.holder = holder
                    if member.type == "constant_declaration":
                        found.modifiers |= {"static", "final"}
                    if found.is_static:
                        statics.fields[found.name] = found
                    if not _is_constant(found, found.name in changed, found.name in in_blocks):
                        self.variables.add(found)
            elif member.type == "method_declaration" and member.child_by_field_name("body"):
                method = read_method(self._op, member, self._op.read_type(part(member, "type")), 0)
                method.holder = holder
                if method.is_static:
                    statics.methods.setdefault(method.name, []).append(method)
        return statics


def _is_constant(member: Field, is_assigned: bool, is_in_a_block: bool) -> bool:
    if member.type.name == "array" and (is_assigned or is_in_a_block):
        return False
    return "final" in member.modifiers or ("private" in member.modifiers and not is_assigned)
