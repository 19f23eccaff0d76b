"""The op's file and the others that it names, each parsed when it is first needed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tree_sitter import Node

from nd4jops._java.source_tree import Source, SourceTree
from nd4jops._nd4j.versions import PACKAGES
from nd4jops._port.source import Refusal, name_of, parse, read, walk

TYPE_DECLARATIONS = ("class_declaration", "interface_declaration", "enum_declaration")


@dataclass(eq=False)
class JavaFile:
    #: What messages call it.
    name: str
    source: Source
    root: Node
    #: Its classes, interfaces and enums, nested ones too, by their simple names.
    types: dict[str, list[Node]] = field(default_factory=dict)
    #: The methods of all of those, by name.
    methods: dict[str, list[Node]] = field(default_factory=dict)


class Project:
    def __init__(self, name: str, source: Source, roots: Sequence[Path]) -> None:
        self._tree = SourceTree.around(source, roots, PACKAGES)
        self._by_root: dict[Node, JavaFile] = {}
        self._by_path: dict[Path, JavaFile] = {}
        self._resolved: dict[tuple[str, JavaFile], Node | None] = {}
        self.main = self.add(name, source)

    @property
    def files(self) -> list[JavaFile]:
        return list(self._by_root.values())

    def add(self, name: str, source: Source) -> JavaFile:
        try:
            file = JavaFile(name, source, parse(source.text))
        except Refusal as refusal:
            refusal.file = name
            raise
        for node in walk(file.root):
            if node.type in TYPE_DECLARATIONS:
                file.types.setdefault(name_of(node), []).append(node)
            elif node.type == "method_declaration":
                file.methods.setdefault(name_of(node), []).append(node)
        self._by_root[file.root] = file
        if source.path is not None:
            self._by_path[source.path.resolve()] = file
        return file

    def file_of(self, node: Node) -> JavaFile:
        while node.parent is not None:
            node = node.parent
        return self._by_root[node]

    def resolve(self, name: str, file: JavaFile) -> Node | None:
        """The declaration that a class's name in `file` stands for, unless it is a library's."""
        if (name, file) not in self._resolved:
            self._resolved[name, file] = self._resolve(name, file)
        return self._resolved[name, file]

    def _resolve(self, name: str, file: JavaFile) -> Node | None:
        source, (first, *rest) = file.source, name.split(".")
        if first in file.types:
            return _declared(file, [first, *rest])
        # A nested class may come by an import of its outer class's members.
        outers = [*source.static_imports.get(first, ()), *source.static_imports.get("*", ())]
        for spelling in (name, *(f"{outer}.{name}" for outer in (*outers, *source.wildcards))):
            found = self._tree.find(spelling, source)
            if found and (declaration := _declared(self._load(found[0]), found[1])):
                return declaration
        return None

    def _load(self, path: Path) -> JavaFile:
        return self._by_path.get(path.resolve()) or self.add(*read(path))


def _declared(file: JavaFile, words: list[str]) -> Node | None:
    """The class that some words name, such as `Outer` and `Inner`."""
    found = file.types.get(words[-1], [])
    if len(found) > 1 and len(words) > 1:
        found = [
            each for each in found if (outer := enclosing(each)) and name_of(outer) == words[-2]
        ]
    if len(found) > 1:
        raise Refusal(f"several classes are named {words[-1]}. Rename one", found[1])
    return found[0] if found else None


def enclosing(node: Node) -> Node | None:
    """The class that a member or a class is declared in."""
    outer = node.parent
    while outer is not None and outer.type not in TYPE_DECLARATIONS:
        outer = outer.parent
    return outer
