"""What a planner is told of the commands so far."""

from collections.abc import Sequence

from hivla_ros.agent.interface import Step
from hivla_ros.contract.settings import AgentSettings


def remembered(history: Sequence[Step], design: AgentSettings) -> dict[int, Step]:
    """By place in the history. The operator's rulings are orders, and are never forgotten."""
    kept = {'full': len(history), 'window': design.window}.get(design.memory, 0)
    return {
        place: step
        for place, step in enumerate(history)
        if step.by_operator or place >= len(history) - kept
    }


def steps_left(plan: Sequence[str], history: Sequence[Step]) -> list[str]:
    """By the history alone, which may also hold commands that the operator typed."""
    waiting = list(plan)
    for step in history:
        if step.goes_on and waiting[:1] == [step.command]:
            del waiting[0]
    return waiting


def step_words(step: Step) -> str:
    if not step.judged:
        result = 'skipped by the operator' if step.by_operator else 'ran for its time, unjudged'
    else:
        result = 'succeeded' if step.succeeded else f'failed: {step.why}'.removesuffix(': ')
    return f'{step.command} ({result})'
