#!/usr/bin/env python3
"""Makes a release's archives, installers and packages from binaries that are already built.

It needs npm, and the tools in packaging/requirements.txt, on the PATH.
"""

import argparse
import json
import platform
import re
import shutil
import subprocess
import tempfile
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORKSPACE = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]
VERSION: str = WORKSPACE["version"]
# For each target: Node's system and processor, and the wheel's platform.
TARGETS = {
    "x86_64-unknown-linux-gnu": ("linux", "x64", "manylinux_2_{glibc}_x86_64"),
    "aarch64-unknown-linux-gnu": ("linux", "arm64", "manylinux_2_{glibc}_aarch64"),
    "x86_64-apple-darwin": ("darwin", "x64", "macosx_10_12_x86_64"),
    "aarch64-apple-darwin": ("darwin", "arm64", "macosx_11_0_arm64"),
    "x86_64-pc-windows-msvc": ("win32", "x64", "win_amd64"),
}


@dataclass
class Release:
    binaries: Path
    out: Path
    work: Path
    repository: str

    def built(self, program: str) -> dict[str, Path]:
        """The program's binary for each target that has one."""
        found = [
            *self.binaries.glob(f"*/{program}"),
            *self.binaries.glob(f"*/{program}.exe"),
        ]
        return {binary.parent.name: binary for binary in sorted(found)}

    def about(self, program: str) -> dict[str, str]:
        manifest = tomllib.loads((ROOT / "crates" / program / "Cargo.toml").read_text())
        return {
            "name": program,
            "version": VERSION,
            "description": manifest["package"]["description"],
            "license": WORKSPACE["license"],
            "repository": self.repository,
            "homepage": self.repository,
        }

    def folder(self, name: str, *files: Path) -> Path:
        folder = self.work / name
        folder.mkdir(parents=True)
        for file in files:
            shutil.copy(file, folder)
        return folder


def run(*words: str | Path, cwd: Path = ROOT) -> str:
    return subprocess.run(
        words, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def glibc(binary: Path) -> int:
    """The minor version of the oldest glibc that can load it."""
    return max(
        map(int, re.findall(rb"\0GLIBC_2\.(\d+)", binary.read_bytes())), default=0
    )


def table(name: str, keys: Mapping[str, object]) -> str:
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    return f"[{name}]\n{''.join(lines)}"


def make_archives(
    release: Release, program: str, installers: list[str], extras: list[Path]
) -> None:
    """dist's own build step only copies, so that one machine packs for every system."""
    built = release.built(program)
    folder = release.folder(
        program, ROOT / "LICENSE", ROOT / "README.md", ROOT / "CHANGELOG.md"
    )
    copy = ["sh", "-c", 'cp "$0/$CARGO_DIST_TARGET"/* .', str(release.binaries)]
    package = {**release.about(program), "binaries": [program], "build-command": copy}
    settings = {
        "cargo-dist-version": run("dist", "--version").split()[-1],
        "targets": list(built),
        "installers": installers,
        "hosting": ["github"],
        "install-path": "~/.local/bin",
        "include": [str(extra) for extra in extras],
        "unix-archive": ".tar.gz",
        "source-tarball": False,
    }
    oldest = {
        target: f"2.{glibc(it)}" for target, it in built.items() if "linux" in target
    }
    (folder / "dist.toml").write_text(table("package", package))
    (folder / "dist-workspace.toml").write_text(
        table("workspace", {"members": ["dist:."]})
        + table("dist", settings)
        + table("dist.min-glibc-version", oldest)
    )
    run("dist", "build", "--artifacts=all", cwd=folder)
    for file in (folder / "target/distrib").glob(f"{program}*"):
        if file.is_file():
            shutil.copy(file, release.out)


def make_manuals(release: Release) -> list[Path]:
    sneck = release.built("sneck")[f"{platform.machine()}-unknown-linux-gnu"]
    man, completions = release.folder("man"), release.folder("completions")
    run(sneck, "man", "--out", man)
    for shell in ["bash", "zsh", "fish", "powershell"]:
        (completions / f"sneck.{shell}").write_text(run(sneck, "completions", shell))
    return [man, completions]


def make_npm_packages(release: Release) -> None:
    """Each binary is in a package of its own, so installing runs no script and downloads nothing."""

    def pack(name: str, files: list[Path], members: dict[str, object]) -> None:
        folder = release.folder(f"npm/{name}", ROOT / "LICENSE", *files)
        manifest = {**release.about("sneck"), "name": name, **members}
        (folder / "package.json").write_text(json.dumps(manifest, indent=2))
        run(
            "npm",
            "pack",
            "--silent",
            "--pack-destination",
            release.out / "npm",
            cwd=folder,
        )

    (release.out / "npm").mkdir()
    parts = {}
    for target, binary in release.built("sneck").items():
        system, processor, _ = TARGETS[target]
        name = f"sneck-{system}-{processor}"
        pack(
            name,
            [binary],
            {"os": [system], "cpu": [processor], "preferUnplugged": True},
        )
        parts[name] = VERSION
    launcher: dict[str, object] = {
        "type": "module",
        "bin": {"sneck": "sneck.js"},
        "optionalDependencies": parts,
    }
    pack("sneck", [ROOT / "packaging/npm/sneck.js", ROOT / "README.md"], launcher)


def make_wheels(release: Release) -> None:
    """The binary is the wheel's script, so no Python runs."""
    about = release.about("sneck")
    metadata = f"Metadata-Version: 2.4\nName: sneck\nVersion: {VERSION}\n"
    metadata += (
        f"Summary: {about['description']}\nLicense-Expression: {about['license']}\n"
    )
    metadata += f"Project-URL: Source, {release.repository}\n"
    metadata += "License-File: LICENSE\nDescription-Content-Type: text/markdown\n\n"
    (release.out / "pypi").mkdir()
    for target, binary in release.built("sneck").items():
        stem = f"wheels/{target}/sneck-{VERSION}"
        release.folder(f"{stem}.data/scripts", binary)
        info = release.folder(f"{stem}.dist-info/licenses", ROOT / "LICENSE").parent
        (info / "METADATA").write_text(metadata + (ROOT / "README.md").read_text())
        tag = f"py3-none-{TARGETS[target][2].format(glibc=glibc(binary))}"
        (info / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        run("wheel", "pack", "--dest-dir", release.out / "pypi", info.parent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "binaries", type=Path, help="holds TARGET/sneck, and TARGET/sneck-team"
    )
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument(
        "--repository", required=True, help="the project's URL on GitHub"
    )
    given = parser.parse_args()
    given.out.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as work:
        folders = given.binaries.resolve(), given.out.resolve(), Path(work)
        release = Release(*folders, given.repository)
        installers = ["shell", "homebrew"]
        installers += ["powershell" for it in release.built("sneck") if "windows" in it]
        make_archives(release, "sneck", installers, make_manuals(release))
        if release.built("sneck-team"):
            make_archives(release, "sneck-team", ["shell"], [])
        make_npm_packages(release)
        make_wheels(release)


if __name__ == "__main__":
    main()
