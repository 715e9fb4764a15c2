"""Which way of playing chunks suits a policy and its delay, and why."""

from dataclasses import dataclass

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import Method
from hivla_ros.contract.settings import ControllerSettings

MAX_DELAY = 10.0
"""From an observation to its chunk, in seconds. Anything slower is refused."""
MAX_ENSEMBLE_DELAY = 0.1


@dataclass(frozen=True)
class Traits:
    """What a policy is like. Times are in seconds."""

    rate: float
    horizon: float
    delay: float
    samples: bool = False
    """The same observation gives different chunks, whose mean may be no valid motion."""
    steerable: bool = False
    """Its sampler can be guided towards the chunk that is playing."""
    max_prefix: int = 0
    """How many committed rows it was trained to go on from."""


def refuse_unsuitable(settings: ControllerSettings, traits: Traits) -> None:
    wanted, problem = settings.execution, ''
    if traits.delay > MAX_DELAY:
        raise BadInputError(too_slow(traits.delay))
    if wanted == 'trained_prefix' and not traits.max_prefix:
        problem = 'needs a policy that was trained with an action prefix, and this one was not'
    elif traits.samples and (wanted == 'ensemble' or (wanted == 'rtc' and not traits.steerable)):
        problem = (
            "would average this policy's chunks. It draws them at random, and the mean of two "
            'good motions can be a bad one'
        )
    if problem:
        raise BadInputError(f'controller.execution={wanted} {problem}. Set it to auto.')


def too_slow(delay: float) -> str:
    return (
        f'The policy took {delay:.1f} s for a chunk, and the limit is {MAX_DELAY:g} s. '
        'Speed it up with `hivla export` or controller.threads, or run it on a server.'
    )


def choose(settings: ControllerSettings, traits: Traits, delay: float) -> tuple[Method, str]:
    """A method that was set is kept for as long as it can work."""
    wanted = settings.execution
    horizon = f'the horizon of {1000 * traits.horizon:.0f} ms'
    if wanted == 'stop_and_go':
        return wanted, 'it was set'
    if delay >= traits.horizon:
        return 'stop_and_go', f'the delay exceeds {horizon}'
    fits_prefix = delay * traits.rate < traits.max_prefix
    if wanted == 'trained_prefix' and not fits_prefix:
        return 'stop_and_go', f'the delay exceeds the trained prefix of {traits.max_prefix} steps'
    if wanted != 'auto':
        return wanted, 'it was set'
    if 2 * delay > traits.horizon:
        return 'stop_and_go', f'the delay exceeds half {horizon}, so chunks would run out'
    if fits_prefix:
        return 'trained_prefix', 'the policy was trained to go on from a prefix this long'
    if traits.samples and traits.steerable:
        return 'rtc', 'the policy samples, and can be guided towards the chunk that is playing'
    if traits.samples:
        return 'newest', 'the policy samples and cannot be guided, so nothing may be averaged'
    if delay <= MAX_ENSEMBLE_DELAY:
        return 'ensemble', 'the policy is repeatable and quick'
    return 'rtc', 'the policy is repeatable, and too slow for many chunks to overlap'
