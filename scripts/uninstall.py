#!/usr/bin/env python3
"""Takes sneck out of agents' settings when the binary is gone. Needs only Python 3.9.

A file that nobody has changed since `sneck setup` gets its backup back. In any other, sneck's
entries are cut out and every other byte stays.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# For when sneck's home, with its list of changed files, is gone.
# Generated from sneck-catalog by `cargo test -p sneck-hosts`.
PLACES = [
    "$CLAUDE_CONFIG_DIR/.claude.json",
    "$CLAUDE_CONFIG_DIR/settings.json",
    "$CLAUDE_CONFIG_DIR/skills/sneck-pay/SKILL.md",
    "$CLINE_DIR/data/settings/cline_mcp_settings.json",
    "$CLINE_MCP_SETTINGS_PATH",
    "$CODEX_HOME/config.toml",
    "$CODEX_HOME/hooks.json",
    "$CODEX_HOME/skills/sneck-pay/SKILL.md",
    "$COPILOT_HOME/hooks/sneck.json",
    "$COPILOT_HOME/mcp-config.json",
    "$COPILOT_HOME/skills/sneck-pay/SKILL.md",
    "$GEMINI_CLI_HOME/.gemini/settings.json",
    "$GEMINI_CLI_HOME/.gemini/skills/sneck-pay/SKILL.md",
    "$HERMES_HOME/config.yaml",
    "$HERMES_HOME/shell-hooks-allowlist.json",
    "$HERMES_HOME/skills/sneck-pay/SKILL.md",
    "$OP_CONFIG_DIRencode/opencode.json",
    "$OP_CONFIG_DIRencode/opencode.jsonc",
    "$XDG_CONFIG_HOME/Claude/claude_desktop_config.json",
    "$XDG_CONFIG_HOME/Code - Insiders/User/mcp.json",
    "$XDG_CONFIG_HOME/Code - Insiders/User/profiles/*/mcp.json",
    "$XDG_CONFIG_HOME/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
    "$XDG_CONFIG_HOME/Code/User/mcp.json",
    "$XDG_CONFIG_HOME/Code/User/profiles/*/mcp.json",
    "$XDG_CONFIG_HOME/opencode/opencode.json",
    "$XDG_CONFIG_HOME/opencode/opencode.jsonc",
    "$XDG_CONFIG_HOME/zed/settings.json",
    "~/.claude.json",
    "~/.claude/settings.json",
    "~/.claude/skills/sneck-pay/SKILL.md",
    "~/.cline/data/settings/cline_mcp_settings.json",
    "~/.codeium/windsurf/mcp_config.json",
    "~/.codex/config.toml",
    "~/.codex/hooks.json",
    "~/.codex/skills/sneck-pay/SKILL.md",
    "~/.config/Claude/claude_desktop_config.json",
    "~/.config/Code - Insiders/User/mcp.json",
    "~/.config/Code - Insiders/User/profiles/*/mcp.json",
    "~/.config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
    "~/.config/Code/User/mcp.json",
    "~/.config/Code/User/profiles/*/mcp.json",
    "~/.config/opencode/opencode.json",
    "~/.config/opencode/opencode.jsonc",
    "~/.config/zed/settings.json",
    "~/.copilot/hooks/sneck.json",
    "~/.copilot/mcp-config.json",
    "~/.copilot/skills/sneck-pay/SKILL.md",
    "~/.cursor/hooks.json",
    "~/.cursor/mcp.json",
    "~/.cursor/skills/sneck-pay/SKILL.md",
    "~/.gemini/settings.json",
    "~/.gemini/skills/sneck-pay/SKILL.md",
    "~/.hermes/config.yaml",
    "~/.hermes/shell-hooks-allowlist.json",
    "~/.hermes/skills/sneck-pay/SKILL.md",
    "~/Library/Application Support/Claude/claude_desktop_config.json",
    "~/Library/Application Support/Code - Insiders/User/mcp.json",
    "~/Library/Application Support/Code - Insiders/User/profiles/*/mcp.json",
    "~/Library/Application Support/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
    "~/Library/Application Support/Code/User/mcp.json",
    "~/Library/Application Support/Code/User/profiles/*/mcp.json",
]
SKILL = "sneck-pay/SKILL.md"

QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'"""
GAP = r"(?:\s|#[^\n]*|//[^\n]*|/\*.*?\*/)*"
JSON_TOKEN = re.compile(
    rf'{GAP}("(?:[^"\\]|\\.)*"|[][{{}}:,]|[^][{{}}:,\s/]+)', re.DOTALL
)
# One item of a list in any of the formats: after a bracket or comma, or after a YAML dash.
INLINE_ITEM = re.compile(
    rf"{GAP}[\[,]{GAP}({QUOTED}|[^][,\s#]+(?: +[^][,\s#]+)*)", re.DOTALL
)
BLOCK_ITEM = re.compile(rf"{GAP}- +({QUOTED}|[^\s#]\S*(?: +[^\s#]\S*)*)", re.DOTALL)
BRACES = re.compile(r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'|(?<!\S)(?:#|//).*|[{}]""")
MEMBER = re.compile(
    rf"""(?<![\w-])["']?(command|path|args)["']?[ \t]*[:=]\s*?"""
    rf"""(?:[ \t]*({QUOTED}|/[^\s,}}]*(?: +[^\s#,}}]+)*))?"""
)


def word(spelling: str) -> str:
    if spelling.startswith('"'):
        try:
            return str(json.loads(spelling))
        except ValueError:
            return spelling[1:-1]
    return spelling[1:-1].replace("''", "'") if spelling.startswith("'") else spelling


def is_sneck(program: str) -> bool:
    return program.rpartition("/")[2].startswith("sneck")


def is_hook(command: str) -> bool:
    try:
        words = shlex.split(command)
    except ValueError:
        return False
    return bool(words) and is_sneck(words[0]) and "hook" in words[1:4]


def items(text: str, position: int) -> list[re.Match[str]]:
    """The items of the list that starts at `position`."""
    pattern = INLINE_ITEM if INLINE_ITEM.match(text, position) else BLOCK_ITEM
    found = []
    while item := pattern.match(text, position):
        found.append(item)
        position = item.end()
    return found


def entry_around(text: str, position: int) -> tuple[int, int]:
    """Where the entry that has a member at `position` begins and ends."""
    opened = []
    for token in BRACES.finditer(text):
        if token[0] == "{":
            opened.append(token.start())
        elif token[0] == "}" and opened:
            start = opened.pop()
            if start < position < token.end():
                return start, token.end()
    before = text[:position]
    if re.match(r"\S+\s*=", text[position:]):
        table = list(re.finditer(r"^\ufeff?\[(.+)\]", before, re.MULTILINE))[-1]
        other = re.compile(rf"^\[(?!{re.escape(table[1])}\.)", re.MULTILINE)
        start = table.start()
    else:
        depth = len(line_at(text, position))
        other = re.compile(rf"^ {{0,{depth - 1}}}[^\s#]", re.MULTILINE)
        start = list(other.finditer(before))[-1].start()
    end = other.search(text, position)
    return start, end.start() if end else len(text)


def unwrap_remote(text: str, member: re.Match[str]) -> str:
    """Gives an entry its URL, type and headers back, under the keys that `--was` names."""
    listed = items(text, member.end())
    words = [word(item[1]) for item in listed]

    def values(option: str) -> list[str]:
        return [words[at + 1] for at, name in enumerate(words[:-1]) if name == option]

    def key(name: str) -> str:
        return rf"""(?<![\w-])(["']?){name}(["']?[ \t]*[:=\]][ \t]*)"""

    start, end = entry_around(text, member.start())
    closing = re.compile(r"\s*,?\s*\]").match(text, listed[-1].end())
    head = text[start : member.start()]
    tail = text[closing.end() if closing else listed[-1].end() : end]
    if member[1] == "command":
        entry = f'{head}{member[0]} ""{tail}'
    elif head.rstrip().endswith("{"):
        entry = head + re.sub(r"^\s*,\s*", "", tail)
    elif head.rstrip().endswith(","):
        entry = head.rstrip()[:-1] + tail
    else:
        entry = head.rstrip() + tail

    url, (url_key, *others) = (
        listed[words.index("--url") + 1][1],
        values("--was")[0].split(","),
    )
    value = rf"(?:{QUOTED}|[^\s,}}]+(?: +[^\s#,}}]+)*)"
    changes = [("command", value, url_key, url)]
    for other in others:
        name, _, kind = other.partition("=")
        if kind:
            changes.append((name, value, name, json.dumps(kind)))
        else:
            changes.append(("env(?:ironment)?", "", name, ""))
    for old_key, old, new_key, new in changes:
        found = re.search(key(old_key) + old, entry)
        if found:
            entry = f"{entry[: found.start()]}{found[1]}{new_key}{found[2]}{new}{entry[found.end() :]}"

    lines = [
        f"bearer_token_env_var = {json.dumps(name)}" for name in values("--bearer-env")
    ]
    pairs = [source.split("=", 1) for source in values("--header-env") if "=" in source]
    if pairs:
        table = ", ".join(" = ".join(map(json.dumps, pair)) for pair in pairs)
        lines.append(f"env_http_headers = {{ {table} }}")
    gap = ", " if entry.startswith("{") else "\r\n" if "\r\n" in text else "\n"
    entry = re.sub(r"env_vars = \[[^]]*\]", lambda _: gap.join(lines), entry)
    return text[:start] + entry + text[end:]


def unwrap(text: str) -> str:
    """Entries do not interleave, so the nth sneck command goes with the nth list of its arguments."""
    # From the last, so that the positions of the others hold.
    for member in reversed(list(MEMBER.finditer(text))):
        words = [word(item[1]) for item in items(text, member.end())]
        if not member[2] and {"serve", "--was", "--url"} <= set(words[:-1]):
            text = unwrap_remote(text, member)
    binaries: list[re.Match[str]] = []
    programs: list[str | None] = []
    splices: list[tuple[int, int, str]] = []
    for member in MEMBER.finditer(text):
        key, value = member[1], word(member[2] or "")
        if value:
            is_command = key == "command" or key == "path" and "context_servers" in text
            if is_command and is_sneck(value) and not is_hook(value):
                binaries.append(member)
            continue
        listed = items(text, member.end())
        words = [word(item[1]) for item in listed]
        if key != "args" and not (words and is_sneck(words[0])):
            continue
        call = words if key == "args" else words[1:]
        call = call[2:] if call[:1] == ["--home"] else call
        is_wrapped = call[:1] == ["serve"] and "--" in call[:-1]
        if key == "args" and not is_wrapped and is_door(call):
            programs.append(None)
        if not is_wrapped:
            continue
        own = words.index("--") + 1
        if key == "args":
            programs.append(listed[own][1])
            own += 1
        splices.append(cut_before(text, listed, own))
    if not splices:
        return text
    if len(binaries) != len(programs):
        raise ValueError("it calls sneck in a way that this script cannot take apart")
    for binary, program in zip(binaries, programs):
        splices.append((*binary.span(2), program or binary[2]))
    for start, end, new in sorted(splices, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def is_door(call: list[str]) -> bool:
    """Whether these arguments run one of sneck's own servers, which wraps no command."""
    is_built_in = call[:2] in (["mcp", "exec"], ["mcp", "context"], ["mcp", "spend"])
    return is_built_in or call[:1] == ["serve"] and "--url" in call


def cut_before(
    text: str, listed: list[re.Match[str]], kept: int
) -> tuple[int, int, str]:
    start, end = listed[0].start(1), listed[-1].end()
    if kept < len(listed):
        return start, listed[kept].start(1), ""
    if listed[0].re is BLOCK_ITEM:
        return listed[0].start(), end, " []"
    trailing_comma = re.compile(r"\s*,").match(text, end)
    return start, trailing_comma.end() if trailing_comma else end, ""


@dataclass
class Node:
    """A JSON value and where it stands, from its key to its end."""

    key: str
    start: int
    end: int = 0
    text: str = ""
    children: list[Node] = field(default_factory=list)


def parse_json(text: str) -> Node:
    stack = [Node("", 0)]
    key: Node | None = None
    position = 1 if text.startswith("\ufeff") else 0
    while token := JSON_TOKEN.match(text, position):
        position = token.end()
        if token[1] in "]}" and len(stack) > 1:
            stack.pop().end = position
        elif token[1] == ":" and stack[-1].children:
            key = stack[-1].children.pop()
        elif token[1] != ",":
            node = Node(
                key.text if key else "", key.start if key else token.start(1), position
            )
            node.text, key = word(token[1]), None
            stack[-1].children.append(node)
            if token[1] in "[{":
                stack.append(node)
    if len(stack) > 1 or len(stack[0].children) > 1:
        raise ValueError("it is not valid JSON")
    return stack[0].children[0] if stack[0].children else stack[0]


def json_hooks(node: Node, above: tuple[Node, ...] = ()) -> Iterator[tuple[Node, ...]]:
    """The way down to each entry whose command is sneck's hook."""
    if any(child.key == "command" and is_hook(child.text) for child in node.children):
        yield (*above, node)
    for child in node.children:
        yield from json_hooks(child, (*above, node))


def unhook_json(text: str) -> str:
    while way := list(next(json_hooks(parse_json(text)), ())):
        # A group goes with its last entry, matcher and all; so does any container left empty.
        while len(way) > 2 and (
            len(way[-2].children) == 1 or (way[-1].key == "hooks" and len(way) > 3)
        ):
            way.pop()
        parent, child = way[-2:]
        lead = len(text[: child.start].rstrip())
        start = (
            lead
            if text[lead - 1] in "[{," and "//" not in line_at(text, lead)
            else child.start
        )
        earlier = [
            sibling for sibling in parent.children if sibling.start < child.start
        ]
        cuts = [(start, child.end)]
        for neighbour in [child, *earlier[-1:]]:
            comma = JSON_TOKEN.match(text, neighbour.end)
            if comma and comma[1] == ",":
                cuts.append(comma.span(1))
                break
        for begin, end in sorted(cuts, reverse=True):
            text = text[:begin] + text[end:]
    return text


def line_at(text: str, position: int) -> str:
    return text[text.rfind("\n", 0, position) + 1 : position]


def unhook_yaml(text: str) -> str:
    def is_ours(entry: str) -> bool:
        command = re.search(rf"""command["']?: *({QUOTED}|[^#]+)""", entry)
        return bool(command and is_hook(word(command[1].strip())))

    def without_items(event: re.Match[str]) -> str:
        block_item = r"^( *)- .*\n?(?:\1 +\S.*\n?)*"
        kept = re.sub(
            block_item,
            lambda item: "" if is_ours(item[0]) else item[0],
            event[3],
            flags=re.MULTILINE,
        )
        return (
            event[0] if kept == event[3] else event[1] + kept if kept.strip() else kept
        )

    def without_events(hooks: re.Match[str]) -> str:
        event = r"^(( +)\w+:.*\n)((?:\2[- #].*\n?)+)"
        kept = re.sub(event, without_items, hooks[2], flags=re.MULTILINE)
        return hooks[1] + kept if kept.strip() or kept == hooks[2] else kept

    text = re.sub(
        r"^(\ufeff?hooks:.*\n)((?:[ #].*\n?|\r?\n)+)",
        without_events,
        text,
        flags=re.MULTILINE,
    )
    inline_entry = rf"(, *)?\{{(?:{QUOTED}|[^][{{}}\"'])*\}}(?(1)|(?:, *)?)"
    return re.sub(
        inline_entry, lambda entry: "" if is_ours(entry[0]) else entry[0], text
    )


def untrust(text: str, hooks_file: Path) -> str:
    """Codex trusts hooks by position, so the records of later hooks move up."""
    hooks = read(hooks_file) if hooks_file.is_file() else ""
    ways = [way for way in json_hooks(parse_json(hooks)) if len(way) == 6]
    for _, _, event, group, entries, entry in reversed(ways):
        name = re.sub(r"(?<!^)([A-Z])", r"_\1", event.key).lower()
        source, place = f"/{hooks_file.name}:{name}", event.children.index(group)
        key = re.escape(f"{source}:{place}:{entries.children.index(entry)}")
        table = (
            rf'(?:\r?\n){{0,2}}\[hooks\.state\."[^"]*{key}"\](?:\r?\n\w+ *=[^\r\n]*)*'
        )
        text = re.sub(table, "", text)
        if len(entries.children) == 1:
            for later in range(place + 1, len(event.children)):
                text = text.replace(f"{source}:{later}:", f"{source}:{later - 1}:")
    return text


def read(path: Path) -> str:
    return path.read_bytes().decode()


def write(path: Path, text: str) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(text.encode())
    shutil.copymode(path, file.name)
    os.replace(file.name, path)


def strip(path: Path, text: str) -> str:
    if path.suffix.lower() == ".toml":
        return untrust(unwrap(text), path.with_name("hooks.json"))
    return unwrap(
        unhook_yaml(text)
        if path.suffix.lower() in (".yaml", ".yml")
        else unhook_json(text)
    )


def restore(path: Path, record: dict[str, Any], backups: Path) -> bool:
    """Tells whether the file had anything of sneck's."""
    if path.match(SKILL):
        path.unlink()
        if not any(path.parent.iterdir()):
            path.parent.rmdir()
        return True
    present = text = read(path)
    if record.get("written") == hashlib.sha256(present.encode()).hexdigest():
        if record["backup"] is None:
            path.unlink()
            return True
        if (backups / record["backup"]).is_file():
            text = read(backups / record["backup"])
    if "sneck" in text or "trusted_hash" in text:
        text = strip(path, text)
    if text != present:
        write(path, text)
    return text != present


def main() -> int:
    user = Path.home()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="further configs, such as a project's"
    )
    parser.add_argument(
        "--home", type=Path, help="sneck's home, which holds the backups"
    )
    options = parser.parse_args()
    homes = [
        options.home,
        Path(__file__).parent,
        os.environ.get("SNECK_HOME"),
        user / ".sneck",
    ]
    indexes = [Path(home, "backups/index.json") for home in homes if home]
    index = next((index for index in indexes if index.is_file()), indexes[0])
    records = json.loads(read(index)) if index.is_file() else {}
    known = []
    for place in PLACES:
        start, star, below = place.partition("/*/")
        path = Path(os.path.expandvars(start)).expanduser()
        known += list(path.glob(f"*/{below}")) if star else [path]
    paths = {Path(path).resolve() for path in [*records, *known, *options.files]}

    status = 0
    # In order, so that Codex's config.toml comes while its hooks.json still shows the positions.
    for path in sorted(path for path in paths if path.is_file()):
        try:
            if restore(path, records.get(str(path), {}), index.parent):
                print(f"took sneck out of {path}")
        except (OSError, ValueError) as error:
            print(f"{path} is left as it is: {error}", file=sys.stderr)
            status = 1
    made = {Path(path) for record in records.values() for path in record["directories"]}
    for directory in sorted(made, reverse=True):
        if directory.is_dir() and not any(directory.iterdir()):
            directory.rmdir()
    if status == 0:
        if records:
            shutil.rmtree(index.parent)
        print("Done. Restart your agents.")
    return status


if __name__ == "__main__":
    sys.exit(main())
