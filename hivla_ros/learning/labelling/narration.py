"""Asks a VLM for the words that the operator did not give, and keeps those that pass checks."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from hivla_ros.contract.arrays import Array, Images
from hivla_ros.data.episode import Episode
from hivla_ros.learning.labelling import wording
from hivla_ros.learning.labelling.boundaries import events_in, is_empty_handed, is_withdrawal
from hivla_ros.learning.labelling.draft import Draft, UntrustedError
from hivla_ros.learning.labelling.stills import stills
from hivla_ros.learning.labelling.vlm import Vlm

_SCENE = 'These pictures follow one another in a recording of a robot.'
_AS_A_COMMAND = (
    'Answer with one short command in the imperative, which names each object with its colour. '
    'Say only what the pictures show: being near an object is not holding it.'
)
_WHAT_HAPPENS = {
    'pick': 'The {} gripper takes hold of something.',
    'place': 'The {} gripper lets go of what it holds.',
}
_STEP_VIEWS = ((0, 0.5, 1), (0.1, 0.7, 0.97))
_EPISODE_VIEWS = ((0, 0.2, 0.4, 0.6, 0.8, 1), (0.03, 0.3, 0.5, 0.7, 0.85, 0.97))
"""Two sets of moments, as shares of a span. An answer that is true holds for both."""
_PARAPHRASES, _COMMAND_WORDS, _RATIONALE_WORDS = 5, 20, 70
_Views = Callable[[], list[Images]]


class Narrator:
    def __init__(self, vlm: Vlm) -> None:
        self._vlm, self._who = vlm, f'the model {vlm.name}'
        self._reworded: dict[str, list[str]] = {}

    def name(self, episode: Episode, camera: str, draft: Draft) -> None:
        """The goal and the commands, where there are none."""
        if not draft.labels.goal:
            prompt = f'{_SCENE} What task does it carry out? {_AS_A_COMMAND}'
            views = partial(_views, episode, camera, 0, len(episode), _EPISODE_VIEWS)
            ask = partial(self._command, views, prompt, '', [])
            draft.update(goal=draft.ask('goal', 'of the episode', self._who, ask) or '')
        goal, subtasks = draft.labels.goal, draft.labels.subtasks
        for index, subtask in enumerate(subtasks):
            events = events_in(subtask, draft.labels.events)
            kinds = [event.kind for event in events]
            if subtask.command or 'drop' in kinds or is_withdrawal(subtask, draft.labels.events):
                continue
            told = [_SCENE, f'Its task is "{goal}".' * bool(goal)]
            told += [f'They show step {index + 1} of {len(subtasks)}.']
            told += [_WHAT_HAPPENS[event.kind].format(event.arm) for event in events]
            prompt = ' '.join([*filter(None, told), 'What does it do in this step?', _AS_A_COMMAND])
            views = partial(_views, episode, camera, subtask.start, subtask.end, _STEP_VIEWS)
            ask = partial(self._command, views, prompt, goal, kinds)
            about = f'from frame {subtask.start} to {subtask.end}'
            draft.revise(index, command=draft.ask('commands', about, self._who, ask) or '')

    def explain(self, episode: Episode, camera: str | None, draft: Draft) -> None:
        """Paraphrases and rationales for the commands. With no camera, only the first."""
        for index, subtask in enumerate(draft.labels.subtasks):
            about = f'of "{subtask.command}" at frame {subtask.start}'
            if subtask.command and not subtask.paraphrases:
                ask = partial(self._paraphrases, subtask.command)
                draft.revise(
                    index, paraphrases=draft.ask('paraphrases', about, self._who, ask) or []
                )
            if subtask.command and camera and not subtask.rationale:
                views = partial(
                    _views, episode, camera, subtask.start, subtask.end, _STEP_VIEWS[:1]
                )
                empty = is_empty_handed(subtask.start, draft.labels.events)
                why = partial(self._rationale, views, subtask.command, draft.labels.goal, empty)
                draft.revise(index, rationale=draft.ask('rationales', about, self._who, why) or '')

    def objects(self, picture: Array) -> list[str]:
        prompt = (
            'List the loose objects on the table, each with its colour, separated by commas. '
            'Leave out the robot.'
        )
        parts = re.split(r'[,;.\n]|\band\b', self._vlm.ask({'scene': picture}, prompt, 48))
        names = (re.sub(r'^(\d+ )?(the |an? )?', '', wording.plain(part)) for part in parts)
        return [name for name in dict.fromkeys(names) if [name] == wording.things(f'the {name}')]

    def _command(self, views: _Views, prompt: str, goal: str, events: Sequence[str]) -> str:
        (first, second), said = views(), []
        for pictures in (first, second):
            said.append(text := _tidy(self._vlm.ask(pictures, prompt, 32)))
            problem = wording.sentence_problem(text, prompt, _COMMAND_WORDS)
            _require(text, problem or wording.command_problem(text, goal, events))
        command = said[0][0].lower() + said[0][1:]
        if wording.meaning(command) != wording.meaning(said[1]):
            _require(command, f'became "{said[1]:.100}" with other frames')
        # A model that does not look picks by position, or by what it likes to hear.
        for decoy in wording.decoys(command):
            for letter, (a, b) in (('a', (command, decoy)), ('b', (decoy, command))):
                question = f'{_SCENE} Which does it do?\nA. {a}\nB. {b}\nAnswer with the letter.'
                choice = wording.plain(self._vlm.ask(second, question, 6)).removeprefix('answer ')
                if choice.split()[:1] != [letter]:
                    _require(command, f'could not be told from "{decoy}"')
        return command

    def _paraphrases(self, command: str) -> list[str]:
        prompt = (
            f'Give {_PARAPHRASES} other ways to tell a robot: "{command}". Vary the verbs and the '
            'phrasing. Keep the name of each object as it is, and in the same order. Write one '
            'on each line, and nothing else.'
        )
        if command not in self._reworded:
            lines = self._vlm.ask({}, prompt, 96).splitlines()
            self._reworded[command] = [*filter(None, map(_tidy, lines))][: 4 * _PARAPHRASES]
        problems = {
            text[0].lower() + text[1:]: wording.sentence_problem(text, prompt, 3 * _COMMAND_WORDS)
            or wording.paraphrase_problem(text, command)
            for text in self._reworded[command]
        }
        if kept := [text for text, problem in problems.items() if not problem]:
            return kept
        text, problem = next(iter(problems.items()), ('', 'is empty'))
        raise UntrustedError(f'No answer passed. The first, "{text:.100}", {problem}.')

    def _rationale(self, views: _Views, command: str, goal: str, empty_handed: bool) -> str:
        prompt = (
            f'{_SCENE} Its task is "{goal or command}", and its present step is "{command}". In '
            'one or two sentences, say how things stand in the first picture, what the robot '
            'must do next, and why. Do not tell of the step as done.'
        )
        text = ' '.join(self._vlm.ask(views()[0], prompt, 96).split())
        problem = wording.sentence_problem(text, prompt, _RATIONALE_WORDS)
        _require(text, problem or wording.rationale_problem(text, command, goal, empty_handed))
        return text


def _views(
    episode: Episode, camera: str, start: int, end: int, moments: Sequence[Sequence[float]]
) -> list[Images]:
    sets = [[start + round(share * (end - 1 - start)) for share in view] for view in moments]
    pictures = stills(episode, camera, (frame for frames in sets for frame in frames))
    return [{f'{camera}, frame {frame}': pictures[frame] for frame in frames} for frames in sets]


def _tidy(line: str) -> str:
    """Without a list's bullet, quotes or a full stop."""
    return re.sub(r'^(\d+[.)]|[-*•]) ', '', ' '.join(line.split())).strip('"“”*.! ')


def _require(text: str, problem: str) -> None:
    if problem:
        raise UntrustedError(f'"{text:.100}" {problem}.')
