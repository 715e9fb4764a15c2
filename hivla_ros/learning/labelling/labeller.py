"""Adds to an episode's labels whatever they lack and can be found."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from hivla_ros.data.episode import Episode
from hivla_ros.data.labels import Box, Labels
from hivla_ros.learning.labelling import geometry, wording
from hivla_ros.learning.labelling.boundaries import MARKS, Split, divide, events_in, is_withdrawal
from hivla_ros.learning.labelling.boxes import MAX_THINGS, Finder, trusted_boxes
from hivla_ros.learning.labelling.draft import Draft, UntrustedError
from hivla_ros.learning.labelling.grips import Grips
from hivla_ros.learning.labelling.narration import Narrator
from hivla_ros.learning.labelling.stills import fixed_cameras, stills, wrist_cameras
from hivla_ros.learning.labelling.verdicts import verdicts
from hivla_ros.rig.description import Rig

_TASK = "the episode's task"
_NO_KINEMATICS = 'The data does not say what its arms are. If they are an ALOHA, give --rig.'


@dataclass(frozen=True)
class Labeller:
    grips: Grips
    rig: Rig | None = None
    """In place of the episode's own."""
    split: Split = 'events'
    narrator: Narrator | None = None
    finder: Finder | None = None
    objects: Sequence[str] = ()
    camera: str | None = None
    """The one that models are shown. By default, words use one fixed camera and boxes all."""

    def begin(self, episode: Episode, recording: Path | None = None) -> Labels:
        """The subtasks, with all that the operator has said about them."""
        events = self.grips.events(episode)
        subtasks, origin = divide(episode, events, self.split)
        # The HDF5 reader lets a folder's name stand in for a task.
        is_told = not any(warning.startswith('There is no task') for warning in episode.warnings)
        goal = ' '.join(episode.task.split()) if is_told else ''
        draft = Draft(Labels(goal, subtasks, events=events, origins={'boundaries': origin}))
        if goal:
            draft.credit('goal', _TASK)
        if events:
            draft.credit('events', "the grippers' commands and positions")
        if origin != MARKS:
            _name_from_the_task(draft)
        if any(subtask.command for subtask in draft.labels.subtasks):
            draft.credit('commands', MARKS if origin == MARKS else _TASK)
        if recording:
            found, who = verdicts(recording, episode, subtasks, events)
            for index, verdict in enumerate(found):
                draft.revise(index, succeeded=verdict)
            draft.credit('verdicts', who)
        return draft.labels

    def complete(self, episode: Episode, draft: Draft) -> None:
        """The draft keeps what was done if a model fails on the way."""
        self._add_geometry(episode, draft)
        cameras = [self.camera] if self.camera else fixed_cameras(episode) or [*episode.cameras][:1]
        if self.narrator and cameras:
            self.narrator.name(episode, cameras[0], draft)
        _name_the_withdrawal(draft)
        if self.narrator:
            self.narrator.explain(episode, cameras[0] if cameras else None, draft)
        for camera in cameras if self.finder else ():
            self._add_boxes(episode, camera, draft)

    def _add_geometry(self, episode: Episode, draft: Draft) -> None:
        rig, has_had_a_rig = self.rig or episode.rig, 'gripper_points' in draft.labels.asked
        if rig is None:
            draft.leave_out('movements and gripper_points', '' if has_had_a_rig else _NO_KINEMATICS)
            return
        digest = hashlib.sha256(rig.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:8]
        is_same_rig = draft.labels.asked.get('gripper_points') == digest
        if has_had_a_rig and not (self.rig or is_same_rig):
            return  # What an earlier --rig gave is not undone by leaving it out.
        starts = [subtask.start for subtask in draft.labels.subtasks]
        draft.update(movements=geometry.movements(episode, rig, self.grips, starts))
        draft.credit('movements', f'the kinematics of the rig {rig.name}', alone=True)
        draft.leave_out('movements and gripper_points', '')
        if is_same_rig:
            return
        points, problems = geometry.gripper_points(episode, rig)
        for camera in episode.cameras:
            draft.leave_out(f'gripper_points in {camera}', problems.get(camera, ''))
        draft.update(
            gripper_points=points,
            arms=list(rig.arms),
            wrist_cameras=wrist_cameras(episode, rig),
            asked={**draft.labels.asked, 'gripper_points': digest},
        )
        origin = f'projection with the rig {rig.name} ({digest})' if points else ''
        draft.credit('gripper_points', origin, alone=True)

    def _add_boxes(self, episode: Episode, camera: str, draft: Draft) -> None:
        finder, labels = self.finder, draft.labels
        assert finder is not None
        keyframes = sorted({*(subtask.start for subtask in labels.subtasks), len(episode) - 1})
        pictures = cache(partial(stills, episode, camera, keyframes))
        said = '. '.join([*(subtask.command for subtask in labels.subtasks), labels.goal])
        named = list(self.objects or wording.things(said))[:MAX_THINGS]

        @cache
        def things() -> list[str]:
            if named or not self.narrator:
                return named
            return self.narrator.objects(pictures()[0])[:MAX_THINGS]

        def find(frame: int) -> list[Box]:
            if not things():
                raise UntrustedError('Nothing says what to look for. Give --objects.')
            return trusted_boxes(finder, pictures()[frame], things())

        who = f'the model {finder.name}, looking for {", ".join(named) or "what a VLM lists"}'
        for frame in keyframes:
            boxes = draft.labels.boxes.get(camera, {})
            before = boxes.get(frame, [])
            if named and set(named) <= {box.entity for box in before}:
                continue
            found = draft.ask('boxes', f'in {camera} at frame {frame}', who, partial(find, frame))
            if new := [box for box in found or () if box.entity not in {b.entity for b in before}]:
                draft.update(boxes={**draft.labels.boxes, camera: {**boxes, frame: before + new}})


def _name_from_the_task(draft: Draft) -> None:
    """Hands out the operator's words, if the grippers did just what those words say."""
    labels = draft.labels
    steps = wording.steps_of(labels.goal)
    subtasks = [each for each in labels.subtasks if not is_withdrawal(each, labels.events)]
    done = [[event.kind for event in events_in(each, labels.events)] for each in subtasks]
    arms = [event.arm for event in labels.events]
    commands = []
    if len(labels.subtasks) == 1:
        commands = [labels.goal]
    elif arms[::2] != arms[1::2]:
        pass  # Two arms held things at once.
    elif done == [['pick'], ['place']] * len(steps):
        commands = [words for _, *halves in steps for words in halves]
    elif done == [['pick', 'place']] * len(steps):
        commands = [whole for whole, _, _ in steps]
    for index, command in enumerate(commands):
        draft.revise(index, command=command)


def _name_the_withdrawal(draft: Draft) -> None:
    """Only to complete a plan."""
    *others, last = draft.labels.subtasks
    events = draft.labels.events
    if not last.command and is_withdrawal(last, events) and all(each.command for each in others):
        words = draft.ask(
            'commands', 'after the last placement', 'gripper events', lambda: 'move the arm away'
        )
        draft.revise(len(others), command=words or '')
