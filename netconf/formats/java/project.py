"""What lies around a piece of source: its classes, those of neighbouring files, and the release in its build file."""

import functools
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from netconf.diagnostics import NetconfError
from netconf.formats.java.library import WRITERS
from netconf.formats.java.syntax import Node, parse
from netconf.formats.releases import Release
from netconf.formats.source import from_file

# A file's top level counts as a class, so that a snippet of bare statements can be read.
CLASSES = ("class_declaration", "interface_declaration", "enum_declaration", "record_declaration", "program")
_MAX_NEIGHBOURS = 50
# A project may hold a copy of DL4J's source, whose classes are not the user's.
_DL4J_ITSELF = re.compile(r"/org/(deeplearning4j/nn|nd4j/linalg)/")
# The annotations by which Lombok, Spring and parsers of arguments replace a field's value.
_SET_FROM_OUTSIDE = re.compile(r"@[\w.]*\b(Setter|Data|Builder|AllArgsConstructor|Value|Parameter|Option)\b")
_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts", "gradle.properties", "gradle/libs.versions.toml")
# After the name of one of DL4J's artifacts: Maven's element, Gradle's two notations, or a catalogue's reference.
_DEPENDENCY = re.compile(
    r"""deeplearning4j-[\w.${}-]{1,60}(?:</artifactId>\s*<version>\s*|:|["']\s*,\s*version(?:\.ref)?\s*[:=]\s*["']?)"""
    r"""\$?\{?([\w.-]+)"""
)
# The releases that `Release` does not list, with the one that they are like.
_ALIKE = {r"0\.[45]\b": Release.V0_5, r"0\.7\.0": Release.V0_7, r"0\.7\.2": Release.V0_8, r"0\.9\.0": Release.V0_9}
_VERSIONS = _ALIKE | {re.escape(release.label) + r"(?![\d.])": release for release in Release}


def stated_release(path: Path) -> tuple[Release, Path] | None:
    """The release in the nearest build file that names one, and that file. A snapshot names none."""
    files = [folder / name for folder in path.absolute().parents for name in _BUILD_FILES]
    texts = {}
    for file in filter(Path.is_file, files):
        with suppress(NetconfError):
            texts[file] = re.sub(r"(?ms)<!--.*?(-->|\Z)|^[ \t]*//[^\n]*", "", from_file(file).text)
    for file, text in texts.items():
        for version in _DEPENDENCY.findall(text):
            for _ in range(4):  # a property may refer to another
                name = re.escape(re.sub(r"^(rootProject|project|ext)\.(?!version$)", "", version))
                pattern = rf"""(?:<{name}>|\b{name}["']?\s*[=,])\s*["']?\$?\{{?([\w.-]+)"""
                version = next((found[1] for each in texts.values() if (found := re.search(pattern, each))), version)
            if release := next((each for pattern, each in _VERSIONS.items() if re.match(pattern, version)), None):
                return release, file
    return None


def members(owner: Node) -> list[Node]:
    body = owner.get("body") or owner
    return [*body.children, *(member for part in body.of_kind("enum_body_declarations") for member in part.children)]


def has_modifier(member: Node, word: str) -> bool:
    return any(word in each.text.split() for each in member.of_kind("modifiers"))


def is_static(member: Node) -> bool:
    return has_modifier(member, "static") or member.kind in ("constant_declaration", "static_initializer")


def type_name(node: Node) -> str:
    """Without type arguments."""
    return re.sub(r"<.*>|\s", "", node.text, flags=re.DOTALL)


def _changeable(code: Node) -> set[str]:
    """The names of the fields that a method in this code assigns to or fills, or that have a generated setter."""
    names = set()
    for member in code.walk():
        if member.kind == "field_declaration" and member.parent and member.parent.parent:
            marks = " ".join(each.text for node in (member, member.parent.parent) for each in node.of_kind("modifiers"))
            if _SET_FROM_OUTSIDE.search(marks) and not has_modifier(member, "final"):
                names |= {each["name"].text for each in member.all("declarator")}
        elif member.kind == "method_declaration":
            nodes = list(member.walk())
            declarations = (node for node in nodes if node.kind in ("variable_declarator", "formal_parameter"))
            local = {node["name"].text for node in declarations if "name" in node.fields}
            for node in nodes:
                is_writing = "object" in node.fields and "name" in node.fields and WRITERS.fullmatch(node["name"].text)
                if is_writing or node.kind in ("assignment_expression", "update_expression"):
                    target = node.children[0]
                    while target.kind in ("array_access", "method_invocation"):
                        target = target.children[0]
                    names |= {(target.get("field") or target).text} if target.text not in local else set()
    return names


class Project:
    """Finds the user's own classes by name. Neighbouring files are read only if `has_files`."""

    def __init__(self, has_files: bool) -> None:
        self._files: dict[Path, Node | None] = {}
        self._has_files = has_files
        self.find = functools.cache(self._find)
        self.imports = functools.cache(self._imports)
        self.declared = functools.cache(self._declared)
        self.changeable = functools.cache(_changeable)

    def _declared(self, owner: Node) -> dict[str, list[Node]]:
        """The methods and classes inside a class, by name. A constructor's is "new"."""
        found: dict[str, list[Node]] = {}
        for member in members(owner):
            if member.kind == "constructor_declaration" or "name" in member.fields:
                name = "new" if member.kind == "constructor_declaration" else member["name"].text
                found.setdefault(name, []).append(member)
        return found

    def constructing(self, owner: Node, skip: int = 0) -> list[Node]:
        """The nearest class in the lineage that has constructors, if there is one."""
        return [each for each in list(self.lineage(owner))[skip:] if "new" in self.declared(each)][:1]

    def _imports(self, owner: Node) -> list[str]:
        root = owner.enclosing("program") or owner
        return [re.sub(r"^import\s+(static\s)?|[\s;]", "", each.text) for each in root.of_kind("import_declaration")]

    def qualified(self, name: str, owner: Node) -> str:
        """A name as its import spells it out."""
        first, dot, rest = name.partition(".")
        return next((each + dot + rest for each in self.imports(owner) if each.endswith("." + first)), name)

    def lineage(self, owner: Node) -> Iterator[Node]:
        """A class, and those of the user's that it extends or implements."""
        found = [owner]
        for each in found:
            yield each
            parts = (part for clause in each.of_kind("superclass", "super_interfaces") for part in clause.children)
            for named in (named for part in parts for named in (part.children if part.kind == "type_list" else [part])):
                if (base := self.find(type_name(named), each)) and base not in found:
                    found.append(base)

    def _find(self, name: str, owner: Node) -> Node | None:
        """The class that this name means inside the class `owner`."""
        scope: Node | None = owner
        while scope:
            if found := self._inside(scope, name.split(".")):
                return found
            scope = scope.enclosing(*CLASSES)
        root = owner.enclosing("program") or owner
        package = [part for each in root.of_kind("package_declaration") for part in each.children[-1].text.split(".")]
        folder = Path(root.source.name).absolute().parent
        top = folder.parents[len(package) - 1] if 0 < len(package) <= len(folder.parents) else folder
        starred = [each[:-1] + name for each in self.imports(owner) if each.endswith("*")]
        full = self.qualified(name, owner)
        for start, dotted in [(folder, name)] * (full == name) + [(top, each) for each in (full, *starred)]:
            parts = dotted.split(".")
            depth = next((index for index, part in enumerate(parts) if part[:1].isupper()), None)
            if depth is not None and all(map(str.isidentifier, parts)) and len(dotted) < 200:
                file = self._read(start.joinpath(*parts[:depth], parts[depth] + ".java"))
                if found := file and self._inside(file, parts[depth:]):
                    return found
        return None

    def _inside(self, scope: Node, names: list[str]) -> Node | None:
        found = next((each for each in self.declared(scope).get(names[0], ()) if each.kind in CLASSES), None)
        return self._inside(found, names[1:]) if found and names[1:] else found

    def _read(self, path: Path) -> Node | None:
        if _DL4J_ITSELF.search(path.as_posix()):
            return None
        if path not in self._files and self._has_files and len(self._files) < _MAX_NEIGHBOURS and path.is_file():
            self._files[path] = None
            with suppress(NetconfError):  # its constants stay unknown
                self._files[path] = parse(from_file(path))
        return self._files.get(path)
