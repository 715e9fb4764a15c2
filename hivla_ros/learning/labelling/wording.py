"""Reads commands in English: their steps, the things they name, and whether two say the same."""

import re
from collections.abc import Sequence

COLOURS = (
    *('red', 'orange', 'yellow', 'green', 'blue', 'purple', 'pink', 'brown'),
    *('black', 'white', 'grey', 'gray'),
)
_PICK = 'pick|grab|grasp|grip|take|lift|get|seize|fetch'
_PLACE = 'put|place|set|lay|drop|deposit|insert|move|transfer|bring|carry|release'
_RELATIONS = (
    'into|inside(?: of)?|in|onto|on top of|upon|on|next to|beside|under|over|behind|near|out of|'
    'from|off|with|to|at|of'
)
_ENDS_A_NAME = f'{_RELATIONS}|and|then|that|which|so|up|down|away|back|is|are|using|the|an?'
_NAME = rf"\b(?:the|an?) ((?:(?!(?:{_ENDS_A_NAME})\b)[\w'-]+ ?){{1,4}})"
_NOT_THINGS = {'arm', 'arms', 'gripper', 'grippers', 'robot', 'hand', 'table', 'left', 'right'}
_NOT_THINGS |= {'middle', 'centre', 'center', 'side', 'top', 'front', 'back', 'edge', 'colour'}
_SAME_AS = {
    r'\b(please|now|just|could you|can you|would you|go and|for me)\b': '',
    r'\bi (want|need) you to\b': '',
    r'\b(the|an?|and|then)\b': '',
    r'\b(pick|lift) (?:up\b|(.*?)\bup\b(?! \d))': r'pick \2',
    r'\b(put|set|lay|place) down\b': 'place',
    r'\b(into|inside of|inside)\b': 'in',
    r'\b(onto|on top of|upon)\b': 'on',
    r'\bbeside\b': 'next to',
    rf'\b({_PICK})\b(?! (\w+ )?(arm|gripper)s?\b)': 'pick',
    # With no place to go, "carry it" and "release it" are far apart.
    rf'\b({_PLACE})\b(?=.* (in|on|next to|under|behind) )': 'place',
    r'\bpick ((?:(?!pick |place ).)+?) place (?:it|them|\1)\b(?: down\b)?': r'place \1',
}
_PICK_AND_PLACE = (
    rf'((?:{_PICK})(?: up)? (the [\w -]+?)(?: up)?),? (?:and |then )+({_PLACE}) it( [\w -]+)'
)
_HOLDING = r'\b(is (holding|held|carrying|gripping)|holds|in its (hand|gripper))\b'
_PURPOSE = r'\b(so|because|since|before|next|needs?|must|ready|in order|to (?!the\b|an?\b)\w+)\b'
_OUTCOME = r'\b((has|have) (been|picked|placed|put|moved|grasped|completed)|already|successfully)\b'


def plain(text: str) -> str:
    return ' '.join(re.findall(r"[\w'-]+", text.casefold()))


def meaning(command: str) -> list[str]:
    """Its words in order, without those that only change the manner of saying it."""
    text = plain(command)
    for pattern, usual in _SAME_AS.items():
        text = ' '.join(re.sub(pattern, usual, text).split())
    return text.split()


def things(text: str) -> list[str]:
    """The objects that it names, such as `red cube`."""
    parts = re.split(r'[.,;:]', text)
    names = (name.strip() for part in parts for name in re.findall(_NAME, plain(part)))
    return list(dict.fromkeys(name for name in names if name.split()[-1] not in _NOT_THINGS))


def coloured_things(text: str) -> set[tuple[str, str]]:
    return set(re.findall(rf'\b({"|".join(COLOURS)}) (?=(\w+))', plain(text)))


def steps_of(task: str) -> list[tuple[str, str, str]]:
    """Words for each carry, its pick and its placement. Empty if the task is anything more.

    Only "then" or ";" says in which order two carries are made.
    """
    steps = []
    for said in re.split(r',? (?:and )?then (?!\w+ it\b)|; ?', task.strip().rstrip('.!').lower()):
        if both := re.fullmatch(_PICK_AND_PLACE, said):
            pick, place = both[1], f'{both[3]} {both[2]}{both[4]}'
        elif one := re.fullmatch(
            rf'(?:{_PLACE}) (the [\w -]+?) (?:{_RELATIONS}) the [\w -]+', said
        ):
            pick, place = f'pick up {one[1]}', said
        else:
            return []
        if re.search(r'\b(and|or|of)\b', place.replace('top of', '')):
            return []
        steps.append((said, pick, place))
    return steps


def decoys(command: str) -> list[str]:
    """Commands that are like it, and untrue if it is true."""
    text, named = plain(command), [word for word in plain(command).split() if word in COLOURS]
    others = [colour for colour in ('blue', 'red', 'green', 'yellow') if colour not in named]
    changed = [(colour, other) for colour, other in zip(named, others, strict=False)]
    changed = changed or [(name, 'umbrella') for name in things(text)[:1]]
    return [re.sub(rf'\b{old}\b', new, text, count=1) for old, new in changed] or ['wave the flag']


def sentence_problem(text: str, prompt: str, longest: int) -> str:
    """What is wrong with any answer that is not a few plain words of the model's own."""
    words = plain(text).split()
    if not 2 <= len(words) <= longest or len(text) > 12 * longest:
        return 'is too short or too long'
    if re.search(r'[<>{}\[\]|`?]', text) or not text.isprintable():
        return 'is not a plain statement'
    triples = list(zip(words, words[1:], words[2:], strict=False))
    if len(set(triples)) < 0.75 * len(triples):
        return 'repeats itself'
    # What the prompt quotes, such as the task, may be used.
    asked = plain(re.sub(r'"[^"]*"', '|', prompt))
    if any(' '.join(words[start : start + 7]) in asked for start in range(len(words) - 6)):
        return 'echoes the question'
    return ''


def command_problem(command: str, goal: str, events: Sequence[str]) -> str:
    """`events` are the kinds of gripper event in the subtask, if they are known."""
    said = meaning(command)
    if re.match(r'(the|an?|this|there|it|i|in|at|yes|no|\w+ing|\d+)\b', plain(command)) or not said:
        return 'is not a command'
    if (
        events
        and said[0] == {'pick': 'place', 'place': 'pick'}.get(events[-1])
        and len(events) == 1
    ):
        return 'contradicts the gripper'
    known = coloured_things(goal)
    nouns = {noun for _, noun in known}
    if any(noun in nouns for _, noun in coloured_things(command) - known):
        return 'contradicts the goal'
    return ''


def paraphrase_problem(paraphrase: str, command: str) -> str:
    if plain(paraphrase) == plain(command):
        return 'echoes the command'
    return '' if meaning(paraphrase) == meaning(command) else 'may mean something else'


def rationale_problem(rationale: str, command: str, goal: str, empty_handed: bool = False) -> str:
    text, own = plain(rationale), set(meaning(rationale)) - set(meaning(f'{command} {goal}'))
    if len(own) < 4:
        return 'echoes the command'
    if not rationale.endswith('.'):
        return 'is cut short'
    if not all(name in text for name in things(command)[:1]):
        return 'is about something else'
    if coloured_things(rationale) - coloured_things(f'{command}. {goal}'):
        return 'names things that the task does not'
    if empty_handed and re.search(_HOLDING, text):
        return 'contradicts the gripper'
    if re.search(_OUTCOME, text):
        return 'tells of the outcome as reached'
    return '' if re.search(_PURPOSE, text) else 'gives no reason'
