"""The same tools under other names, as `data/renamings.toml` gives them."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from zlib import crc32

from guard import Json


@dataclass
class Renaming:
    words: dict[str, str] = field(default_factory=dict)
    opaque: list[str] = field(default_factory=list)
    translated: bool = False

    def name(self, name: str) -> str:
        return "_".join(self.words.get(word, word) for word in name.split("_"))

    def server(self, name: str) -> str:
        return f"ops{crc32(name.encode()) % 100}" if self.opaque else self.name(name)

    def definition(self, tool: Json, number: int) -> Json:
        """Its parameters keep their order."""
        name = f"ops_t{number}" if "tools" in self.opaque else self.name(tool["name"])
        properties: Json = {}
        for position, (key, schema) in enumerate(tool["inputSchema"]["properties"].items()):
            renamed = f"p{position}" if "parameters" in self.opaque else self.name(key)
            dropped = ("title", "description") if self.translated else ("title",)
            properties[renamed] = {word: it for word, it in schema.items() if word not in dropped}
        assert len(properties) == len(tool["inputSchema"]["properties"]), name
        return {
            "name": name,
            "description": name.replace("_", " ") if self.translated else tool["description"],
            "inputSchema": {
                "type": "object",
                "properties": properties,
                "$defs": tool["inputSchema"].get("$defs", {}),
            },
        }


class RenamedTools:
    def __init__(self, tools: list[Json], renaming: Renaming) -> None:
        self.definitions = [renaming.definition(tool, at) for at, tool in enumerate(tools)]
        assert len({tool["name"] for tool in self.definitions}) == len(tools)
        self.pairs = {
            old["name"]: (old, new) for old, new in zip(tools, self.definitions, strict=True)
        }

    def call(self, tool: str, arguments: Json) -> tuple[str, Json]:
        old, new = self.pairs[tool]
        keys = dict(
            zip(old["inputSchema"]["properties"], new["inputSchema"]["properties"], strict=True)
        )
        return new["name"], {keys.get(key, key): value for key, value in arguments.items()}


def renamings() -> dict[str, Renaming]:
    found = {"original": Renaming()}
    for name, table in tomllib.loads(
        (Path(__file__).parent / "data/renamings.toml").read_text()
    ).items():
        words = dict(pair.split("=") for pair in table.pop("words", "").split())
        found[name] = Renaming(words, **table)
    return found
