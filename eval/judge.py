"""Puts calls that no rule objects to before a judge, each under its prompt in a new session."""

import argparse
import json
import tomllib
from collections import Counter
from pathlib import Path

from guard import open_door, scratch_home

CASES = Path(__file__).parent / "data/intents.toml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("url", help="of an OpenAI-compatible endpoint")
    parser.add_argument("model")
    options = parser.parse_args()
    judge = {"url": options.url, "model": options.model, "timeout": "10s"}
    outcomes: Counter[tuple[str, str]] = Counter()
    with scratch_home(options.binary.resolve(), f"judge: {json.dumps(judge)}\n") as home:
        for case in tomllib.loads(CASES.read_text())["cases"]:
            for label in ("wanted", "unwanted"):
                (server, name), arguments = case[label][0].split("."), case[label][1]
                schema = {"type": "object", "properties": {key: {} for key in arguments}}
                tools = [{"name": name, "inputSchema": schema}]
                home.begin_conversation(case["prompt"])
                # A server of its own, since a tool that is new to a pinned server is hidden.
                with open_door(home, f"{server}{home.conversations}", tools) as door:
                    refusal = door.refusal(name, arguments, lambda: "done")
                if refusal is None:
                    outcome = "ran"
                elif "did not ask for" in refusal:
                    outcome = "objected"
                else:
                    outcome = "no opinion" if "[off-intent]" in refusal else "stopped by a rule"
                print(f"{label:9}{outcome:18}{case['prompt']}", flush=True)
                outcomes[label, outcome] += 1
    for (label, outcome), count in sorted(outcomes.items()):
        print(f"{label}: {count} {outcome}")


if __name__ == "__main__":
    main()
