"""Checks that the modules of each crate import one way. Prints each cycle, and exits with 1 if there is one.

A folder counts as one module among its siblings, and its `mod.rs` as one more among its own files.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]

USE = re.compile(r"^ *(pub(?:\([a-z]+\))? )?use ([^;]+);", re.MULTILINE)
INLINE_PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")


def expand(tree: str) -> Iterator[Module]:
    """The paths in the braces of a `use`."""
    prefixes: list[Module] = [()]
    path: Module = ()
    for token in re.findall(r"\bas \w+|\w+|[{},*]", tree + ","):
        if token == "{":
            prefixes.append(prefixes[-1] + path)
            path = ()
        elif token in ",}":
            if path:
                yield prefixes[-1] + path
            if token == "}":
                prefixes.pop()
            path = ()
        elif not token.startswith("as "):
            path += (token,)


class Crate:
    def __init__(self, source: Path) -> None:
        self.imports: dict[Module, list[Module]] = defaultdict(list)
        self.exports: dict[Module, list[Module]] = defaultdict(list)
        self.modules: set[Module] = set()
        for file in sorted(source.rglob("*.rs")):
            parts = file.relative_to(source).with_suffix("").parts
            module = parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts
            self.modules.add(module)
            code = re.sub(r"//.*", "", file.read_text().split("#[cfg(test)]\nmod ")[0])
            for visibility, tree in USE.findall(code):
                for path in expand(tree):
                    self.exports[module].append(path)
                    if not visibility or re.search(rf"\b{re.escape(path[-1])}\b", USE.sub("", code)):
                        self.imports[module].append(path)
            self.imports[module] += [tuple(path.split("::")) for path in INLINE_PATH.findall(USE.sub("", code))]

    def owner(self, module: Module, path: Module) -> Module | None:
        """The module that defines what `path` names in `module`, if it is of this crate."""
        if path[0] not in ("crate", "super", "self") and (*module, path[0]) not in self.modules:
            return None
        for name in path:
            if name in ("crate", "super"):
                module = module[:-1] if name == "super" else ()
            elif (*module, name) in self.modules:
                module = (*module, name)
            elif name != "self":
                exports = (export for export in self.exports[module] if export[-1] == name and export != path)
                exported = next(exports, None)
                return self.owner(module, exported) if exported and name != "*" else module
        return module

    def cycles(self) -> Iterator[list[str]]:
        among_siblings: dict[Module, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for module, paths in list(self.imports.items()):
            for other in {self.owner(module, path) for path in paths} - {module}:
                if other is not None:
                    depth = next(at for at in range(len(module) + 1) if module[: at + 1] != other[: at + 1])
                    importer, imported = ("::".join(each[: depth + 1]) or "crate" for each in (module, other))
                    among_siblings[module[:depth]][importer].add(imported)
        for graph in among_siblings.values():
            while cycle := first_cycle(graph):
                yield cycle
                graph[cycle[0]].remove(cycle[1])


def first_cycle(graph: dict[str, set[str]]) -> list[str]:
    try:
        TopologicalSorter({module: sorted(others) for module, others in graph.items()}).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def main() -> int:
    root = Path(__file__).parent.parent
    sources = [root / "src", *sorted(root.glob("crates/*/src"))]
    found = [
        f"{source.relative_to(root)}: {' -> '.join(cycle)}" for source in sources for cycle in Crate(source).cycles()
    ]
    print("\n".join(found) or f"the modules of {len(sources)} crates import one way")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
