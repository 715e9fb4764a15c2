import random

from fuzzing import spliced
from hypothesis import example, given

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import validate
from hivla_ros.sim.scene import Wordings
from hivla_ros.sim.wordings import Speaker

PIECES = ['go', ' ', '(a|)', '(|)', '(a|b)', '[a @ b]', '[(a|) ^ {b}]', '(', '|', ']', '\\1', '\n']


@given(spliced(*PIECES, most=4))
@example('(now|) (|then)')
def test_a_pattern_is_refused_or_always_gives_words(pattern):
    try:
        validate(Wordings, {'trained': [pattern]}, 'scene')
    except BadInputError:
        return
    for seed in range(8):
        speaker = Speaker(random.Random(seed), 'trained')
        assert (text := speaker.expand(pattern)).strip() and not set('()|[]') & set(text)
        assert speaker.typed(text)
