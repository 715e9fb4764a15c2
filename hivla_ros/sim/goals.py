"""What a command and a task ask for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Placement:
    item: str
    container: str
    word: str = 'in'

    @property
    def command(self) -> str:
        return f'put the {self.item} {self.word} the {self.container}'


@dataclass(frozen=True)
class Task:
    """`steps` is what the words ask for, whether or not the scene has those things."""

    text: str
    steps: tuple[Placement, ...]
    kind: str
    scene: str = 'cups'
    """The name or path of the scene that it is set in."""

    @property
    def possible(self) -> bool:
        return bool(self.steps) and self.kind != 'lacking'

    @property
    def goal(self) -> dict[str, str]:
        return {step.item: step.container for step in self.steps} if self.possible else {}
