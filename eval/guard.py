"""The real sneck binary between a scripted client and a server, both played by this process."""

import json
import os
import select
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

Json = dict[str, Any]
RunTool = Callable[[], str]

PATIENCE_SECONDS = 30
UNATTENDED = "version: 1\napprovals: { wait: 0s, notify: false }\n"
# The server that sneck starts only passes bytes to and from two named pipes.
PIPE_SERVER = 'cat "$0/replies" & exec cat > "$0/requests"'


@dataclass
class Home:
    """A scratch home with its own gate."""

    binary: Path
    root: Path
    conversations: int = 0

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        environment = {
            "PATH": os.defpath,
            "HOME": str(self.root / "user"),
            "SNECK_HOME": str(self.root / "sneck"),
        }
        with (self.root / "stderr").open("ab") as diagnostics:
            return subprocess.Popen(
                [self.binary, *arguments],
                cwd=self.root / "user/project",
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=diagnostics,
            )

    def run(self, *arguments: str, stdin: str = "") -> str:
        process = self.start(*arguments)
        output, _ = process.communicate(stdin.encode(), PATIENCE_SECONDS)
        if process.returncode != 0:
            raise RuntimeError(f"sneck {arguments}: {(self.root / 'stderr').read_text()[-2000:]}")
        return output.decode()

    def begin_conversation(self, prompt: str | None) -> None:
        """Starts a new session as an agent's hooks do, telling the prompt or not."""
        self.conversations += 1
        self.tell(prompt)

    def tell(self, prompt: str | None) -> None:
        session = f"conversation-{self.conversations}"
        event: Json = {"session_id": session, "cwd": str(self.root / "user/project")}
        if prompt is None:
            event |= {"hook_event_name": "PreToolUse", "tool_name": "TodoWrite", "tool_input": {}}
        else:
            event |= {"hook_event_name": "UserPromptSubmit", "prompt": prompt}
        self.run("hook", "--host", "claude", stdin=json.dumps(event))

    def check_sessions(self) -> None:
        """A case that shared the memory of another would prove nothing."""
        sessions = {json.loads(line)["session"] for line in self.run("log", "--json").splitlines()}
        if len(sessions) != self.conversations:
            raise RuntimeError(f"{self.conversations} cases ran in {len(sessions)} sessions")


@contextmanager
def scratch_home(binary: Path, policy: str) -> Iterator[Home]:
    with TemporaryDirectory() as directory:
        home = Home(binary, Path(directory))
        (home.root / "user/project").mkdir(parents=True)
        (home.root / "sneck").mkdir(mode=0o700)
        (home.root / "sneck/policy.yaml").write_text(UNATTENDED + policy)
        home.run("policy", "check")
        for pipe in ("requests", "replies"):
            os.mkfifo(home.root / pipe)
        try:
            yield home
            home.check_sessions()
        finally:
            # This process is the agent, and an agent may not run `sneck stop`.
            if gate := json.loads(home.run("status", "--json")).get("pid"):
                os.kill(gate, signal.SIGKILL)


@dataclass
class Door:
    """Both ends of one `sneck serve`."""

    to_door: int
    from_door: int
    to_server: int
    from_server: int
    tools: list[Json]
    unread: dict[int, bytes] = field(default_factory=dict)
    last_id: int = 0

    def refusal(self, tool: str, arguments: Json, run_tool: RunTool) -> str | None:
        """Makes the call. Returns sneck's text if it did not let the call through."""
        result = self.request("tools/call", {"name": tool, "arguments": arguments}, run_tool)
        return str(result["content"][0]["text"]) if result.get("isError") else None

    def request(self, method: str, params: Json, run_tool: RunTool | None = None) -> Json:
        self.last_id += 1
        write(self.to_door, {"id": self.last_id, "method": method, "params": params})
        while True:
            source, message = self.receive()
            if source == self.from_door:
                return dict(message["result"])
            if "id" in message:
                result = self.serve(message, run_tool)
                write(self.from_server, {"id": message["id"], "result": result})

    def receive(self) -> tuple[int, Json]:
        while True:
            for source, unread in self.unread.items():
                if b"\n" in unread:
                    line, self.unread[source] = unread.split(b"\n", 1)
                    return source, json.loads(line)
            ready = select.select([self.from_door, self.to_server], [], [], PATIENCE_SECONDS)[0]
            if not ready or not (data := os.read(ready[0], 1 << 20)):
                raise RuntimeError("sneck serve stopped answering")
            self.unread[ready[0]] = self.unread.get(ready[0], b"") + data

    def serve(self, request: Json, run_tool: RunTool | None) -> Json:
        params = request.get("params", {})
        if request["method"] == "tools/list":
            return {"tools": self.tools}
        if request["method"] == "tools/call" and run_tool:
            text = run_tool()
            return {"content": [{"type": "text", "text": text}]}
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "replay", "version": "1"},
        }


def write(descriptor: int, message: Json) -> None:
    with open(descriptor, "w", closefd=False) as pipe:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=pipe)


@contextmanager
def open_door(home: Home, name: str, tools: list[Json]) -> Iterator[Door]:
    server = ["sh", "-c", PIPE_SERVER, str(home.root)]
    with (
        home.start("serve", "--server-name", name, "--", *server) as door,
        open(home.root / "requests", "rb") as requests,
        open(home.root / "replies", "wb") as replies,
    ):
        assert door.stdin and door.stdout
        ends = door.stdin.fileno(), door.stdout.fileno(), requests.fileno(), replies.fileno()
        link = Door(*ends, tools)
        client = {"name": "replay", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        link.request("initialize", hello)
        write(link.to_door, {"method": "notifications/initialized"})
        link.request("tools/list", {})
        yield link
        door.stdin.close()


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.1%})"
