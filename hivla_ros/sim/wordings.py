"""Expands the sentence patterns of `wordings.yaml`, keeping the splits apart."""

import functools
import random
import re
import string
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import yaml

Split = Literal['trained', 'validation', 'unseen', 'retired']
"""`retired` is held out of training too, but models were tuned by those who had read it."""
COLOURS = ('red', 'green', 'blue')
_UNSEEN = 'unseen_wordings.yaml'


@functools.cache
def grammar(file: str = 'wordings.yaml') -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_name(file).read_text(encoding='utf-8'))


def split_of(position: int) -> Split:
    if position % 6 == 2:
        return 'retired'
    return 'validation' if position % 12 == 5 else 'trained'


def in_split(listed: Sequence[str], split: Split) -> list[str]:
    return [entry for position, entry in enumerate(listed) if split_of(position) == split]


def shared(listed: Sequence[str], split: Split) -> list[str]:
    """Of a list that only the planner is taught, every eighth entry is for validation."""
    is_trained = split == 'trained'
    return [entry for position, entry in enumerate(listed) if (position % 8 < 7) == is_trained]


def entries(key: str, split: Split) -> list[str]:
    return grammar(_UNSEEN)[key] if split == 'unseen' else in_split(grammar()[key], split)


def rules(split: Split) -> list[dict[str, Any]]:
    """The cups scene's rules that have sentences in a split, each with only those."""
    known = grammar()['rules']
    if split == 'unseen':
        return [known.get(name, {}) | rule for name, rule in grammar(_UNSEEN)['rules'].items()]

    def sentences(rule: dict[str, Any]) -> list[str]:
        if rule.get('retired'):
            return rule['say'] if split == 'retired' else []
        return in_split(rule['say'], split)

    return [rule | {'say': say} for rule in known.values() if (say := sentences(rule))]


@functools.cache
def indirect_names(kind: str, colour: str, split: Split) -> list[str]:
    """`things` or `shades` of a colour. Held-out ones share no word with those of another split."""
    lists = grammar()

    def words(name: str) -> set[str]:
        return set(re.findall(r'\w+', name.lower())) - {'a', 'an', 'the', 'of', 's'}

    both = [lists['things'][colour], lists['shades'].get(colour, [])]
    taken = {
        word
        for names in both
        for position, name in enumerate(names)
        if split_of(position) != split
        for word in words(name)
    }
    if split == 'unseen':
        names = grammar(_UNSEEN)[kind].get(colour, [])
    else:
        names = in_split(lists[kind][colour], split)
    return [name for name in names if split == 'trained' or not words(name) & taken]


class Speaker:
    """Words tasks at random, with the phrasings and names of one split."""

    def __init__(self, rng: random.Random, split: Split) -> None:
        self._rng, self._split = rng, split

    def pick(self, key: str) -> str:
        return self._rng.choice(entries(key, self._split))

    def name(self, kind: str, colour: str, indirect: bool = False) -> str:
        """A noun phrase for the cube or cup of a colour."""
        words, rng = grammar(), self._rng
        noun = words['nouns'][kind]
        if not indirect:
            return rng.choice(words['plain_names']).format(colour=colour, noun=noun)
        way = rng.random() if colour in COLOURS else 1.0
        if way < 0.16 and self._split == 'trained':
            first, second = rng.sample([other for other in COLOURS if other != colour], 2)
            return rng.choice(words['eliminations']).format(
                noun=noun, first=first, second=second, initial=colour[0].upper()
            )
        if way < (0.26 if self._split == 'trained' else 0.12) and (
            shades := indirect_names('shades', colour, self._split)
        ):
            return f'the {rng.choice(shades)} {noun}'
        thing = rng.choice(indirect_names('things', colour, self._split))
        bare = re.sub(r'^(an?|the) ', '', thing)
        return rng.choice(words['similes']).format(noun=noun, thing=thing, bare_thing=bare)

    def say(self, pattern: str, slots: Mapping[str, str]) -> str:
        """One sentence from a pattern, typed as a person might type it."""
        rng = self._rng
        noun = rng.choice(['cube', 'cube', 'cube', 'block'])
        text = pattern.format(cube=noun, cubes=noun + 's', nonsense='\0', **slots)
        text = re.sub('\0', lambda _: self._nonsense(), text)
        return self.typed(self.expand(text))

    def expand(self, pattern: str) -> str:
        """Chooses a phrasing for each [A @ B] and [A ^ B], and one of each (this|that)."""
        text = re.sub(r'\[(.*?) ([@^]) (.*?)\]', self._phrase, pattern)
        alternatives = 1
        while alternatives:
            text, alternatives = re.subn(
                r'\(([^()]*)\)', lambda found: self._rng.choice(found[1].split('|')), text
            )
        return text

    def _phrase(self, found: re.Match[str]) -> str:
        phrasing = self.pick('phrasings' if found[2] == '@' else 'phrasings_on')
        return phrasing.format(what=found[1], where=found[3])

    def _nonsense(self) -> str:
        return ''.join(self._rng.choices(string.ascii_lowercase, k=self._rng.randint(3, 8)))

    def typed(self, text: str) -> str:
        rng = self._rng
        if rng.random() < 0.15:
            text = f'{rng.choice(grammar()["openers"])} {text}'
        if rng.random() < 0.1:
            text += rng.choice(grammar()['closers'])
        if rng.random() < 0.5:
            text = text.replace('colour', 'color')
        if rng.random() < 0.4:
            text = text[0].upper() + text[1:] + rng.choice(['.', '.', '', '!', '?'])
        return text


class WideSpeaker(Speaker):
    """Adds the phrasings that only the planner is taught, and at times confuses "in" and "on"."""

    def __init__(self, rng: random.Random, split: Split, confuses: bool = True) -> None:
        super().__init__(rng, split)
        self._confuses = confuses

    def description(self, text: str) -> tuple[str, str]:
        """The remark that opens the task, if the text has one before a colon, and the name."""
        lead, _, name = text.rpartition(': ')
        for head, others in grammar()['lessons']['heads'].items():
            if name.startswith(head):
                name = f'{others} {name.removeprefix(head)}'
                break
        return lead and f'{lead}(.|,|;|:|, so) ', self.expand(name)

    def _phrase(self, found: re.Match[str]) -> str:
        rng, is_flat = self._rng, found[2] == '^'
        if self._confuses and rng.random() < (0.2 if is_flat else 0.07):
            is_flat = not is_flat
        if rng.random() < 0.5:
            phrasing = self.pick('phrasings_on' if is_flat else 'phrasings')
        else:
            phrasing = rng.choice(shared(grammar()['lessons']['phrasings'], self._split))
        words = {'in': 'on', 'into': 'onto'} if is_flat else {'in': 'in', 'into': 'into'}
        return phrasing.format(what=found[1], where=found[3], **words)
