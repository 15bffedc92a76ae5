"""Brings Hermes's tool calls to `sneck hook`.

`sneck setup` writes this file, and `sneck setup --undo` removes it.
"""

import importlib
import json
import os
import subprocess
import uuid
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

Fields = dict[str, Any]

SNECK: Fields = {"command": ["sneck", "hook"], "seconds": 300}

# Hermes passes some calls through its middleware twice, one pass inside the other.
judged: ContextVar[tuple[str, str] | None] = ContextVar("judged", default=None)
# A subagent's session is part of the one that started it.
roots: dict[str, str] = {}


def send(name: str, event: Fields) -> Fields:
    """Raises unless the hook has answered."""
    text = json.dumps({"hook_event_name": name, **event}, default=str)
    ran = subprocess.run(
        SNECK["command"],
        input=text.encode(),
        capture_output=True,
        check=False,
        timeout=SNECK["seconds"],
    )
    answer: Fields = json.loads(ran.stdout or "{}")
    if ran.returncode != 0 and "message" not in answer:
        raise RuntimeError(f"exit status {ran.returncode}")
    return answer


def place(session_id: str, task_id: str) -> Fields:
    """Hermes's shell stays where a command has gone, and its file tools follow it."""
    project = os.path.abspath(os.environ.get("TERMINAL_CWD") or ".")
    cwd = (
        importlib.import_module("tools.terminal_tool").get_session_cwd(task_id)
        or project
    )
    return {
        "session_id": roots.get(session_id, session_id),
        "workspace_roots": [project],
        "cwd": cwd,
    }


def has_failed(result: object) -> bool:
    try:
        fields = json.loads(str(result))
        return bool(fields.get("error") or fields.get("exit_code"))
    except (ValueError, AttributeError):
        return False


def guard(
    tool_name: str,
    args: Fields,
    next_call: Callable[[Fields], object],
    session_id: str = "",
    task_id: str = "",
    tool_call_id: str = "",
    **_: object,
) -> object:
    if tool_call_id and judged.get() == (tool_name, tool_call_id):
        return next_call(args)
    # Hermes runs the tool if its middleware raises.
    try:
        approval = importlib.import_module("tools.approval")
        if tool_name == "terminal":
            task_id = approval.get_current_session_key(default="") or task_id
        call = {
            **place(session_id, task_id),
            "tool_name": tool_name,
            "tool_input": args,
            "tool_use_id": str(uuid.uuid4()),
            # In a container or on another machine, there is no sneck to run.
            "takes_command": os.environ.get("TERMINAL_ENV", "local") == "local",
        }
        answer = send("PreToolUse", call)
        rewritten = answer.get("hookSpecificOutput", {}).get("updatedInput")
        # These rules are matched against a whole command, so they would miss a contained one.
        if rewritten and (rule := approval._match_user_deny_rule(args["command"])):
            send("PostToolUseFailure", {**call, "is_interrupt": True})
            answer = {
                "message": f"The command is denied by `{rule}` in approvals.deny."
            }
    except Exception as cause:  # noqa: BLE001
        answer = {
            "message": f"sneck: [fail-closed] Nothing runs undecided, and the hook failed ({cause}). "
            "Try again; if it persists, `sneck doctor` in a terminal says what to mend."
        }
    if "message" in answer:
        return json.dumps({"error": answer["message"]}, ensure_ascii=False)
    token = judged.set((tool_name, tool_call_id))
    try:
        result = next_call(rewritten or args)
    finally:
        judged.reset(token)
    # Should this raise, Hermes keeps the result as it is.
    name = "PostToolUseFailure" if has_failed(result) else "PostToolUse"
    answer = send(name, {**call, "tool_response": result})
    return answer.get("hookSpecificOutput", {}).get("updatedToolOutput", result)


def on_prompt(session_id: str, task_id: str, user_message: object, **_: object) -> None:
    if session_id not in roots:
        send("UserPromptSubmit", {**place(session_id, task_id), "prompt": user_message})


def on_subagent(parent_session_id: str, child_session_id: str, **_: object) -> None:
    roots[child_session_id] = roots.get(parent_session_id, parent_session_id)


def register(context: Any) -> None:
    context.register_middleware("tool_execution", guard)
    context.register_hook("pre_llm_call", on_prompt)
    context.register_hook("subagent_start", on_subagent)
