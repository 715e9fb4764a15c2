"""Inputs of any size for `hivla bench commands`. Run as a module, it plays one long task."""

import functools
import itertools
import json
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from hivla_ros.contract.arrays import Images
from hivla_ros.rig.files import load_rig

_CARRY_FRAMES, _PICTURES, _TICKS = 200, 30, 40


class Size(NamedTuple):
    episodes: int = 1
    frames: int = 400
    cameras: int = 4
    tasks: int = 2
    """Subtasks in each episode, or tasks in a scene."""
    history: int = 20
    picture: tuple[int, int] = (96, 64)
    """Small, so that the codecs' steady cost does not hide how our own work grows."""


def write_recording(folder: Path, size: Size) -> Path:
    """The episodes are links to one file, which all sizes that differ only in number share."""
    from hivla_ros.data.recording.importing import write_episode

    original = folder.parent / f'{size._replace(episodes=1)}.mcap'
    if not original.exists():
        write_episode(_episode(size), original)
    folder.mkdir()
    for number in range(size.episodes):
        os.link(original, folder / f'episode_{number:06d}.mcap')
    return folder


def write_lerobot(folder: Path, size: Size) -> Path:
    from hivla_ros.data.exporting import export

    episode = _episode(size)
    export([replace(episode, name=str(number)) for number in range(size.episodes)], folder)
    return folder


def write_scene(path: Path, size: Size) -> Path:
    task = {'suite': 'own', 'steps': [['red cube', 'red cup']]}
    tasks = {
        f'task_{number}': task | {'say': {'trained': [f'[the red cube @ cup {number}](| now)']}}
        for number in range(size.tasks)
    }
    path.write_text(yaml.safe_dump({'version': 1, 'extends': 'cups', 'tasks': tasks}))
    return path


def _episode(size: Size) -> Any:
    """Two arms that swing, and grasp something every four seconds."""
    from hivla_ros.data.episode import Episode
    from hivla_ros.data.pictures import Footage
    from hivla_ros.data.recording import jpeg

    rig, rows = load_rig(), np.arange(size.frames)
    phases = 2 * np.pi * rows[:, None] / _CARRY_FRAMES + np.arange(len(rig.joints))
    actions = rig.start_pose + 0.3 * np.sin(phases)
    states = actions - 0.01 * np.cos(phases)
    stops = {f'{side}_gripper': arm.gripper for side, arm in rig.arms.items()}
    for joint, gripper in stops.items():
        column = rig.joints.index(joint)
        opening = np.clip(0.5 + 2 * np.cos(phases[:, column]), 0, 1)
        actions[:, column] = gripper.angle(opening)
        states[:, column] = gripper.angle(np.maximum(opening, 0.4))
    width, height = size.picture
    noise = np.random.default_rng(0).integers(0, 8, (height, width, 3))
    ramp = (np.indices(noise.shape).sum(0) % 248 + noise).astype(np.uint8)
    pictures = [jpeg.encode(np.roll(ramp, 3 * step, 1), 90) for step in range(_PICTURES)]
    names = [*rig.cameras, *(f'cam_{number}' for number in range(size.cameras))][: size.cameras]
    subtasks = [f'move thing {row * size.tasks // size.frames}' for row in rows]
    source = functools.partial(iter, list(itertools.islice(itertools.cycle(pictures), size.frames)))
    return Episode(
        name='generated',
        rate=50.0,
        joints=rig.joints,
        cameras=dict.fromkeys(names, size.picture),
        tasks=subtasks,
        states=states.astype(np.float32),
        actions=actions.astype(np.float32),
        frames=Footage(dict.fromkeys(names, source)),
        gripper_convention='servo_angle',
        task='move each thing',
        subtasks=subtasks,
        gripper_stops=stops,
    )


def play_task(commands: int) -> list[int]:
    """Takes the option loop through that many commands. Returns the length of each prompt."""
    from hivla_ros.agent import loop_events as events
    from hivla_ros.agent.briefing import Briefing
    from hivla_ros.agent.option_loop import OptionLoop
    from hivla_ros.agent.senses import Senses
    from hivla_ros.agent.server_models import ServerPlanner
    from hivla_ros.contract.events import GateStatus, Subgoal, Verdict
    from hivla_ros.contract.settings import make_settings

    settings = make_settings({'planner.max_commands': commands, 'agent.plan_ahead': 'off'})
    client: Any = _ScriptedClient(commands)
    planner = ServerPlanner(Briefing(client, [], [], settings))
    loop, now = OptionLoop(settings, Senses(load_rig(), lambda: None)), 0.0
    gate = GateStatus(state='running', reason='', epoch='epoch', latched=False)
    waiting = list(loop.step(events.NewTask('move each thing'), now))
    while waiting:
        heard: list[events.Event] = []
        match effect := waiting.pop(0):
            case events.AskPlanner():
                heard = [events.answer(planner, effect, lambda cameras: {})]
            case events.AcquireGate(request):
                heard = [events.GateReply(request, True, gate.epoch)]
            case Subgoal(command=str()):
                yeses = [Verdict.judge(effect, 1.0, 0.8)] * settings.detector.confirmations
                heard = [gate, events.Tick()]
                heard = [*heard * _TICKS, *yeses]
        for event in heard:
            now += 0.05
            made = loop.step(event, now)
            waiting += [] if isinstance(event, events.Tick) else made
    if loop.status.outcome != 'done':
        raise RuntimeError(f'The task did not run to its end. {loop.status.reason}')
    return list(client.lengths)


class _ScriptedClient:
    """Answers at once, so that only our side of a request is timed."""

    def __init__(self, commands: int) -> None:
        self._answers = iter([*(f'move thing {number}' for number in range(commands)), 'done'])
        self.lengths: list[int] = []

    def ask(self, images: Images, prompt: str, schema: Any, parse: Callable[[str], Any]) -> Any:
        self.lengths.append(len(prompt))
        return parse(json.dumps({'reason': 'It is next.', 'answer': next(self._answers)}))


if __name__ == '__main__':
    play_task(int(sys.argv[1]))
