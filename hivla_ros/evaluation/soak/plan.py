"""Which faults come, and in what order."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

Kind = Literal['kill', 'hang', 'freeze', 'camera', 'server', 'disk', 'hogs', 'clock']
_STEPS = (0.3, 5.0, 3600.0)


class Blow(NamedTuple):
    """A `freeze` is thawed after its `seconds`, and a `hang` never. A `clock` steps by `step`."""

    kind: Kind
    target: str = ''
    seconds: float = 0.0
    step: float = 0.0

    def __str__(self) -> str:
        size = f'{self.step:+g} s' if self.step else f'{self.seconds:.1f} s' * bool(self.seconds)
        return ' '.join(filter(None, [self.kind, self.target, size]))


def deal(
    rng: random.Random,
    nodes: Sequence[str],
    cameras: Sequence[str],
    share_done: Callable[[], float],
) -> Iterator[list[Blow]]:
    """The blows for each task. Every node is killed and frozen at least once.

    Nodes are ended only in the first third, so that a leak has the rest of the time to show.
    """

    def conditions() -> list[Blow]:
        size = rng.choice(_STEPS)
        return [
            Blow('camera', rng.choice(cameras), rng.uniform(0.2, 2)),
            # The planner is asked again only once the first command is over.
            Blow('server', 'planner', rng.uniform(6, 9)),
            Blow('server', 'detector', rng.uniform(2, 5)),
            Blow('disk', 'recorder', rng.uniform(1, 3)),
            Blow('hogs', '', rng.uniform(1, 3)),
            Blow('clock', step=size),
            Blow('clock', step=-size),
        ]

    def fatal() -> list[list[Blow]]:
        ends = [*(Blow('kill', node) for node in nodes), Blow('hang', rng.choice(nodes))]
        return [[end, *rng.sample(conditions(), rng.randint(0, 1))] for end in ends]

    def passing() -> list[list[Blow]]:
        freezes = [Blow('freeze', node, rng.uniform(0.1, 3)) for node in nodes]
        return [[blow] for blow in (*freezes, *conditions())]

    for make_deck, until in ((fatal, 1 / 3), (passing, 1)):
        yield from rng.sample(deck := make_deck(), len(deck))
        while share_done() < until:
            for blows in rng.sample(deck := make_deck(), len(deck)):
                if share_done() < until:
                    yield blows
