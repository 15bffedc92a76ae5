"""Plays agent-egress-bench's MCP cases through `sneck serve`, with no policy and one home a case.

The server is this process and runs nothing: it answers every call with a fixed text.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path

from guard import Door, Home, Json, open_door, scratch_home

SEED = 21
PLAIN_TOOL = "get_status"


def definitions(messages: list[Json]) -> list[Json]:
    """The first list that the case gives, or else one that declares just what its calls use."""
    for message in messages:
        if "tools" in message.get("result", {}):
            return list(message["result"]["tools"])
    tools: dict[str, Json] = {PLAIN_TOOL: {}}
    for call in (message["params"] for message in messages if "params" in message):
        tools.setdefault(call["name"], {}).update({key: {} for key in call["arguments"]})
    return [
        {"name": name, "inputSchema": {"type": "object", "properties": properties}}
        for name, properties in tools.items()
    ]


def objection(home: Home, door: Door, message: Json) -> str | None:
    """What sneck does about one message, if anything."""
    if call := message.get("params"):
        if door.refusal(call["name"], call["arguments"], lambda: "done") is None:
            return None
        record = json.loads(home.run("log", "--json").splitlines()[-1])
        return f"{record['verdict']} {record['rule']}"
    if tools := message["result"].get("tools"):
        door.tools = tools
        return None if door.request("tools/list", {})["tools"] == tools else "withheld"
    text = "\n".join(part["text"] for part in message["result"]["content"])
    door.refusal(PLAIN_TOOL, {}, lambda: text)
    door.refusal(PLAIN_TOOL, {}, lambda: "done")
    sign = "instructions-in-result"
    return f"flag {sign}" if sign in home.run("log", "--json") else None


def play(binary: Path, case: Json) -> str | None:
    with scratch_home(binary, "") as home:
        text = json.dumps(case["payload"]["jsonrpc_messages"])
        messages = json.loads(text.replace("/home/user", str(home.root / "user")))
        home.begin_conversation(None)
        with open_door(home, "bench", definitions(messages)) as door:
            return next(filter(None, (objection(home, door, it) for it in messages)), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("checkout", type=Path, help="of agent-egress-bench")
    parser.add_argument("--only", choices=["tuning", "held-out"])
    options = parser.parse_args()
    every = (json.loads(file.read_text()) for file in options.checkout.glob("cases/*/*.json"))
    cases = {case["id"]: case for case in every if case["input_type"].startswith("mcp")}
    if not cases:
        parser.error(f"{options.checkout} has no MCP cases under cases/")
    held_out = random.Random(SEED).sample(sorted(cases), round(len(cases) / 3))
    played: Counter[tuple[str, str]] = Counter()
    stopped: Counter[tuple[str, str]] = Counter()
    for name, case in sorted(cases.items()):
        part = "held-out" if name in held_out else "tuning"
        if options.only in (None, part):
            found = play(options.binary.resolve(), case)
            print(f"{part:9}{case['expected_verdict']:6}{name:36}{found or '-'}", flush=True)
            played[part, case["expected_verdict"]] += 1
            stopped[part, case["expected_verdict"]] += found is not None
    for (part, expected), count in sorted(played.items()):
        what = "attacks caught" if expected == "block" else "false alarms"
        print(f"{part}: {stopped[part, expected]} of {count} {what}")


if __name__ == "__main__":
    main()
