#!/usr/bin/env python3
"""Checks that only sneck-os calls the operating system, and that no modules import in a circle.

A module counts together with those below it, which may use what it defines. So the circles looked
for are those among the modules of one parent. Tests are left out of both checks.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

Module = tuple[str, ...]

SYSTEM_CALL = re.compile(
    r"\b(libc|rustix|nix|signal_hook)::|\b(os|signal)::(unix|fd|windows)\b"
)
BACK_ENDS = re.compile(r"/sneck-os/|/sneck-sandbox/src/(linux|system|seatbelt|unix)\b")
NOT_CODE = re.compile(r"""//.*|\br(#*)"(?s:.*?)"\1|"(?s:\\.|[^"\\])*"|'\\?"'""")
INLINE_TESTS = re.compile(r"#\[cfg\(test\)\]\nmod \w+ \{.*?\n\}", re.DOTALL)
USE = re.compile(r"\buse ([^;]+);")
RELATIVE_PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")


def sources(folder: Path) -> Iterator[tuple[Module, Path, str]]:
    for file in sorted(folder.rglob("*.rs")):
        module = file.relative_to(folder).with_suffix("").parts
        if "tests" not in module:
            code = INLINE_TESTS.sub("", NOT_CODE.sub("", file.read_text()))
            yield (
                module[:-1] if module[-1] in ("mod", "lib", "main") else module,
                file,
                code,
            )


def imports(code: str) -> Iterator[list[str]]:
    """Each path of each `use`, with its braces multiplied out."""
    for tree in USE.findall(code):
        outer: list[list[str]] = [[]]
        for path, end in re.findall(r"([\w:*]*)(?: as \w+)?\s*([{},])", tree + ","):
            full = outer[-1] + path.removesuffix("::").split("::")
            if end == "{":
                outer.append(full)
            elif path:
                yield full
            if end == "}":
                outer.pop()


def circles(code_of: dict[Module, str]) -> Iterator[str]:
    imported = {
        (at, path[-1]): path for at, code in code_of.items() for path in imports(code)
    }

    def definer(at: Module, path: list[str]) -> Module:
        for name in path:
            if name in ("crate", "super"):
                at = at[:-1] if name == "super" else ()
            elif (*at, name) in code_of:
                at = (*at, name)
            elif name != "self":
                source = imported.get((at, name), path)
                return at if source == path else definer(at, source)
        return at

    uses: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for user, code in code_of.items():
        for path in [
            *imports(code),
            *(it.split("::") for it in RELATIVE_PATH.findall(code)),
        ]:
            used = definer(user, path)
            fork = next(
                (n for n, (a, b) in enumerate(zip(user, used), 1) if a != b), None
            )
            if fork:
                uses["::".join(user[:fork])]["::".join(used[:fork])].add(path[-1])
    while True:
        try:
            return TopologicalSorter(uses).prepare()
        except CycleError as error:
            circle: list[str] = error.args[1][::-1]
            one, next_one = min(
                pairwise(circle), key=lambda step: len(uses[step[0]][step[1]])
            )
            names = ", ".join(sorted(uses[one].pop(next_one)))
            yield f"{' -> '.join(circle)}; of {next_one}, {one} needs only {names}"


def faults() -> Iterator[str]:
    for folder in sorted(Path("crates").glob("*/src")):
        files = list(sources(folder))
        for _, file, code in files:
            if not BACK_ENDS.search(file.as_posix()) and (
                call := SYSTEM_CALL.search(code)
            ):
                yield f"{file}: `{call[0]}` belongs in sneck-os"
        for circle in circles({module: code for module, _, code in files}):
            yield f"{folder}: modules import in a circle: {circle}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
