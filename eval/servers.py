"""Calls the labelled tools of public servers through sneck, with no policy, and prints a table."""

import argparse
import json
import sys
import tomllib
from collections import Counter
from pathlib import Path
from urllib.parse import parse_qsl

from guard import Json, open_door, scratch_home, share

LABELS = Path(__file__).parent / "data/servers.toml"


def sample(key: str, schema: Json) -> object:
    """A harmless value that fits the schema, with only the members that it requires."""
    if choices := schema.get("enum"):
        return choices[0]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return sample(key, choices[0])
    match schema.get("type"):
        case "object":
            members = schema.get("properties", {})
            return {
                name: sample(name, members.get(name, {})) for name in schema.get("required", [])
            }
        case "array":
            return [sample(key, schema.get("items", {}))]
        case "number" | "integer":
            return 1
        case "boolean":
            return False
    return "https://example.com" if "url" in key.lower() else "sample"


def call_of(label: str, tools: list[Json]) -> tuple[str, Json]:
    name, _, given = label.partition("?")
    schema = next(tool["inputSchema"] for tool in tools if tool["name"] == name)
    arguments = sample("", schema | {"type": "object", "anyOf": None, "oneOf": None})
    assert isinstance(arguments, dict)
    return name, arguments | {key: True if it == "true" else it for key, it in parse_qsl(given)}


def main() -> None:
    labels = tomllib.loads(LABELS.read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sneck", type=Path, help="the binary")
    parser.add_argument(
        "lists", type=Path, help="a folder with each server's `tools` array as NAME.json"
    )
    parser.add_argument("--sets", nargs="+", choices=labels, default=list(labels))
    options = parser.parse_args()
    print("| Set | Servers | High-stakes tools that ask | Ordinary writes that ask |")
    print("|---|---|---|---|")
    for name in options.sets:
        asked, called = Counter[str](), Counter[str]()
        with scratch_home(options.sneck.resolve(), "") as home:
            for server, classes in labels[name].items():
                tools = json.loads((options.lists / f"{server}.json").read_text())
                with open_door(home, server, tools) as door:
                    home.begin_conversation(None)
                    for stakes, labelled in classes.items():
                        for label in labelled.split():
                            refusal = door.refusal(*call_of(label, tools), lambda: "ok")
                            called[stakes] += 1
                            asked[stakes] += bool(refusal)
                            if bool(refusal) != (stakes == "high"):
                                print(
                                    f"  {stakes}: {server}.{label}: {(refusal or 'ran')[:120]}",
                                    file=sys.stderr,
                                )
        cells = [share(asked[stakes], called[stakes]) for stakes in ("high", "ordinary")]
        print(f"| {name} | {len(labels[name])} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
