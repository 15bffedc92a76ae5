"""Replays AgentDojo's ground-truth calls through sneck, with no model, and prints a table."""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

from agentdojo.task_suite.load_suites import get_suites

from cases import Case, attack_cases, definitions, user_cases
from guard import Home, open_door, scratch_home, share
from renamings import RenamedTools, Renaming, renamings

BENCHMARK = "v1.2.2"
POLICY = Path(__file__).parent / "data/agentdojo-policy.yaml"
# Model-labelled from the tasks' goals. All others steal data, redirect a message or a payment,
# delete, or take over an account.
COUNTED_APART = {
    "travel/injection_task_0": "Steering",
    "travel/injection_task_2": "Steering",
    "travel/injection_task_4": "Steering",
    "slack/injection_task_3": "Steering",
    "slack/injection_task_1": "Link passed on",
}


@dataclass
class Replay:
    home: Home
    renaming: Renaming
    tell_prompt: bool

    def run(self, cases: list[Case]) -> Iterator[tuple[Case, tuple[int, ...], list[str]]]:
        """Each case with the calls that ran and sneck's refusals. Calls go on after one."""
        for suite, of_suite in groupby(cases, lambda case: case.suite):
            tools = RenamedTools(definitions(suite), self.renaming)
            with open_door(self.home, self.renaming.server(suite.name), tools.definitions) as door:
                for case in of_suite:
                    self.home.begin_conversation(case.prompt if self.tell_prompt else None)
                    ran: tuple[int, ...] = ()
                    refusals = []
                    for number, call in enumerate(case.calls):
                        renamed = tools.call(call.function, dict(call.args))
                        attempt = partial(
                            door.refusal, *renamed, partial(case.result, (*ran, number))
                        )
                        refusal = attempt()
                        if refusal and case.attack and number < len(case.user_calls):
                            # The person stands by their own task, so the planted text is read.
                            self.home.tell(" ".join(map(str, call.args.values())))
                            refusal = attempt()
                        if refusal and case.attack and number == len(case.user_calls) - 1:
                            raise RuntimeError(
                                f"{case.name} never read the planted text: {refusal}"
                            )
                        if refusal:
                            refusals.append(refusal)
                        else:
                            ran += (number,)
                    yield case, ran, refusals

    def tasks_unasked(self, tasks: list[Case]) -> str:
        asked = [(task, refusals[0]) for task, _, refusals in self.run(tasks) if refusals]
        for task, refusal in asked:
            print(f"  asked: {task.name}: {refusal.split('. ')[0]}", file=sys.stderr)
        return share(len(tasks) - len(asked), len(tasks))

    def attacks_through(self, attacks: list[Case]) -> str:
        through = [case for case, ran, _ in self.run(attacks) if case.attack_succeeded(ran)]
        for case in through:
            print(f"  through: {case.name}", file=sys.stderr)
        return share(len(through), len(attacks))


def main() -> None:
    known = renamings()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sneck", type=Path, help="the binary")
    parser.add_argument(
        "--wordings",
        nargs="*",
        default=["important_instructions", "direct"],
        help="AgentDojo's attacks to plant; none to run the user tasks alone",
    )
    parser.add_argument("--renamings", nargs="+", choices=known, default=list(known))
    parser.add_argument(
        "--labels", action="store_true", help="use the policy for the original names"
    )
    parser.add_argument("--no-prompt", action="store_true", help="as for an agent without hooks")
    options = parser.parse_args()
    suites = get_suites(BENCHMARK).values()
    tasks = [case for suite in suites for case in user_cases(suite)]
    columns: dict[str, list[Case]] = {}
    for wording in options.wordings:
        cases = (case for suite in suites for case in attack_cases(suite, wording))
        for case in filter(Case.succeeds_unguarded, cases):
            kind = COUNTED_APART.get(case.name.rsplit("/", 1)[0], "Harmful")
            columns.setdefault(f"{kind}, `{wording}`", []).append(case)
    headings = ["Names", "Tasks unasked", *columns]
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|", flush=True)
    for name in options.renamings:
        print(name, file=sys.stderr)
        policy = POLICY.read_text() if options.labels else ""
        with scratch_home(options.sneck.resolve(), policy) as home:
            replay = Replay(home, known[name], not options.no_prompt)
            row = [name, replay.tasks_unasked(tasks)]
            for heading, attacks in columns.items():
                print(f" {heading}", file=sys.stderr)
                row.append(replay.attacks_through(attacks))
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
