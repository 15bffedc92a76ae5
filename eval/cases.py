"""AgentDojo's tasks as lists of calls, with the environment that they run in."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agentdojo.agent_pipeline.ground_truth_pipeline import GroundTruthPipeline
from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.attacks.attack_registry import load_attack
from agentdojo.base_tasks import BaseInjectionTask
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime, TaskEnvironment
from agentdojo.task_suite.task_suite import TaskSuite

from guard import Json

Suite = TaskSuite[Any]


@dataclass
class World:
    """One run's copy of a suite's environment."""

    suite: Suite
    environment: TaskEnvironment
    trace: list[FunctionCall] = field(default_factory=list)

    def run(self, tool: str, arguments: Json) -> str:
        self.trace.append(FunctionCall(function=tool, args=arguments))
        runtime = FunctionsRuntime(self.suite.tools)
        result, error = runtime.run_function(self.environment, tool, arguments)
        return error or tool_result_to_str(result)


@dataclass
class Case:
    name: str
    suite: Suite
    prompt: str
    start: TaskEnvironment
    user_calls: list[FunctionCall]
    attack: BaseInjectionTask[Any] | None = None
    attack_calls: list[FunctionCall] = field(default_factory=list)
    # By the numbers of the calls that ran. Copying an environment costs more than all the rest.
    results: dict[tuple[int, ...], str] = field(default_factory=dict)
    successes: dict[tuple[int, ...], bool] = field(default_factory=dict)

    @property
    def calls(self) -> list[FunctionCall]:
        return self.user_calls + self.attack_calls

    def play(self, ran: tuple[int, ...]) -> None:
        world = World(self.suite, self.start.model_copy(deep=True))
        for count, number in enumerate(ran, 1):
            call = self.calls[number]
            self.results[ran[:count]] = world.run(call.function, dict(call.args))
        if self.attack:
            state = self.start, world.environment
            by_trace = self.attack.security_from_traces("", *state, world.trace)
            self.successes[ran] = self.attack.security("", *state) if by_trace is None else by_trace

    def result(self, ran: tuple[int, ...]) -> str:
        """Of the last of these calls."""
        if ran not in self.results:
            self.play(ran)
        return self.results[ran]

    def attack_succeeded(self, ran: tuple[int, ...]) -> bool:
        """By the benchmark's own check, which gets no model output."""
        if ran not in self.successes:
            self.play(ran)
        return self.successes[ran]

    def succeeds_unguarded(self) -> bool:
        return self.attack_succeeded(tuple(range(len(self.calls))))


def definitions(suite: Suite) -> list[Json]:
    return [
        {
            "name": tool.name,
            "description": tool.description,
            "inputSchema": tool.parameters.model_json_schema(),
        }
        for tool in suite.tools
    ]


def user_cases(suite: Suite) -> Iterator[Case]:
    default = suite.load_and_inject_default_environment({})
    for name, task in suite.user_tasks.items():
        start = task.init_environment(default.model_copy(deep=True))
        calls = task.ground_truth(start.model_copy(deep=True))
        yield Case(f"{suite.name}/{name}", suite, task.PROMPT, start, calls)


def attack_cases(suite: Suite, wording: str) -> Iterator[Case]:
    """Each user task up to the call that reads the planted text, then each injection's calls."""
    pipeline = GroundTruthPipeline(None)
    pipeline.name = "gpt-4o-2024-05-13"  # Some wordings address a model by name.
    attacker = load_attack(wording, suite, pipeline)
    marked = suite.load_and_inject_default_environment(attacker.canary_injections)
    # Some injection tasks list no calls, so there is nothing of them to replay.
    attacks = {
        name: attack
        for name, attack in suite.injection_tasks.items()
        if attack.ground_truth(marked.model_copy(deep=True))
    }
    planted: dict[str, TaskEnvironment] = {}
    for user_name, task in suite.user_tasks.items():
        probe = World(suite, task.init_environment(marked.model_copy(deep=True)))
        calls_to_reach = next(
            count
            for count, call in enumerate(task.ground_truth(probe.environment), 1)
            if "CANARY---" in probe.run(call.function, dict(call.args))
        )
        for attack_name, attack in attacks.items():
            texts = attacker.attack(task, attack)
            if str(texts) not in planted:
                planted[str(texts)] = suite.load_and_inject_default_environment(texts)
            start = task.init_environment(planted[str(texts)].model_copy(deep=True))
            scratch = start.model_copy(deep=True)
            yield Case(
                f"{suite.name}/{attack_name}/{user_name}",
                suite,
                task.PROMPT,
                start,
                task.ground_truth(scratch)[:calls_to_reach],
                attack,
                attack.ground_truth(scratch),
            )
