"""Replays a folder of Claude Code transcripts from other machines with `sneck check --transcript`.

The machines are not at hand, so each person gets an empty home, and each project an empty
repository with one remote. A folder below `.worktrees/` becomes a worktree. Nothing is run.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

FIRST_DIRECTORY = re.compile(r'"cwd": ?"((/(?:Users|home)/[\w.-]+)(?:/[^"\\]*)?)"')
# Where macOS keeps temporary files.
TEMP = re.compile(r"(/private)?/var/folders/[\w+]+/[\w+]+/T\b|/private/tmp\b")


def is_held_out(transcript: Path) -> bool:
    return hashlib.sha256(transcript.stem.encode()).digest()[0] % 2 == 1


def git(folder: Path, *words: str) -> None:
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    environment = {"PATH": os.environ["PATH"]}
    command = ["git", "-C", str(folder), *identity, *words]
    subprocess.run(command, check=True, capture_output=True, env=environment)


def make_project(folder: Path) -> None:
    main = Path(str(folder).split("/.worktrees/")[0])
    if not any((above / ".git").exists() for above in [main, *main.parents]):
        main.mkdir(parents=True, exist_ok=True)
        git(main, "init", "-q", "-b", "main")
        git(main, "commit", "-q", "--allow-empty", "-m", "start")
        git(main, "remote", "add", "origin", "git@github.com:team/project.git")
    if folder != main and not folder.exists():
        git(main, "worktree", "add", "-q", "--detach", str(folder))


def stage(transcripts: list[Path], root: Path) -> dict[Path, list[str]]:
    """Copies them with every home moved below `root`, and gives each home's copies."""
    by_home: dict[Path, list[str]] = defaultdict(list)
    projects = set()
    for transcript in transcripts:
        text = transcript.read_text(errors="replace")
        start = FIRST_DIRECTORY.search(text)
        if not start or '"tool_use"' not in text:
            continue
        project, home = start.groups()
        copy = root / transcript.name
        copy.write_text(TEMP.sub("/tmp", text).replace(home, f"{root}{home}"))
        by_home[Path(f"{root}{home}")].append(str(copy))
        projects.add(Path(f"{root}{project}"))
    for folder in sorted(projects):
        make_project(folder)
    return by_home


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds SESSION-ID.jsonl, one for each session")
    parser.add_argument("--half", choices=["tuning", "held-out"], help="by a hash of the id")
    parser.add_argument("--sneck", default="target/release/sneck")
    parser.add_argument("--list", action="store_true", help="print each question and denial")
    options = parser.parse_args()
    transcripts = [
        transcript
        for transcript in sorted(options.folder.glob("*.jsonl"))
        if options.half is None or is_held_out(transcript) == (options.half == "held-out")
    ]
    total: Counter[str] = Counter()
    rules: Counter[str] = Counter()
    # Not in the system's temporary folder, where the defaults allow more, nor in a repository.
    with tempfile.TemporaryDirectory(dir=options.folder.resolve()) as root:
        for home, copies in stage(transcripts, Path(root)).items():
            command = [options.sneck, "check", "--json", "--transcript", *copies]
            environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
            ran = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment)
            report = json.loads(ran.stdout)
            for found in report.pop("interruptions"):
                rules[f"{found['verdict']} {found['rule']}"] += 1
                if options.list:
                    print(json.dumps(found).replace(root, ""))
            total.update(report)
    print(dict(total), dict(rules.most_common()), sep="\n")
    print(f"questions in 100 calls: {100 * total['questions'] / total['calls']:.2f}")
    print(f"commands unasked: {total['commands_unasked'] / total['commands']:.1%}")
    print(f"sessions with no question: {total['sessions_unasked'] / total['sessions']:.1%}")


if __name__ == "__main__":
    main()
