"""`hivla calibrate`."""

import argparse
import functools
from collections.abc import Callable, Iterator

import numpy as np

from hivla_ros.cli.keyboard import drop_typed_ahead
from hivla_ros.cli.options import settings_from
from hivla_ros.cli.report import Report
from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.writing import replace_file
from hivla_ros.nodes.arm_session import arms_alone, carry_out
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.messages import by_name
from hivla_ros.rig import calibration
from hivla_ros.rig.description import Rig
from hivla_ros.rig.files import load_rig, rig_text

_TRIES, _SAMPLES, _STILL = 3, 10, 0.02


def run(args: argparse.Namespace) -> Report:
    settings = settings_from(args)
    rig, out = load_rig(settings.rig), args.out
    if not rig.hardware:
        raise BadInputError('The twin needs no calibration. Name a real rig, as --rig stationary.')
    if out.exists() or not out.absolute().parent.is_dir():
        raise BadInputError(f'{out} exists already, or its folder does not. Name a new file.')
    # Each step is saved as it ends, so that a later failure loses nothing.
    for rig in _steps(load_rig(settings.rig), settings, args.only):
        replace_file(out, rig_text(rig).encode())
    text = f'Saved {out}. Next: hivla check --rig {out}'
    return Report({'out': str(out), 'lacks': rig.lacks}, text)


def _steps(rig: Rig, settings: Settings, only: list[str] | None) -> Iterator[Rig]:
    wanted = set(only or ['cameras', 'grippers', 'bases'])
    unknown = [
        name
        for name, camera in rig.cameras.items()
        if not camera.topic and (only or not camera.serial)
    ]
    if 'cameras' in wanted and unknown:
        from hivla_ros.hardware.camera_survey import identify_cameras

        serials = identify_cameras(unknown, _prompt)
        rig = calibration.revised(
            rig, 'cameras', {name: {'serial': serials[name]} for name in serials}
        )
    yield rig
    if wanted == {'cameras'}:
        return
    with arms_alone(settings) as client:
        _prompt('The arms will park and then go limp. Keep clear of them.')
        carry_out(client, 'park')
        carry_out(client, 'relax')
        followers, leaders = (
            _asker(client, rig, t) for t in (topics.JOINT_STATES, topics.LEADER_STATES)
        )
        if 'grippers' in wanted:
            yield (rig := _retried(functools.partial(calibration.measure_grippers, rig, followers)))
        if 'grippers' in wanted and rig.leaders:
            yield (
                rig := _retried(functools.partial(calibration.measure_grippers, rig, leaders, True))
            )
        if 'bases' in wanted:
            _prompt(f'{calibration.MARKS} The arms are limp: hold each one firmly as you move it.')
            yield _retried(functools.partial(calibration.touch_off, rig, followers))


def _retried(step: Callable[[], Rig]) -> Rig:
    for _ in range(_TRIES - 1):
        try:
            return step()
        except BadInputError as error:
            print(error, flush=True)
    return step()


def _prompt(text: str) -> None:
    drop_typed_ahead()
    try:
        input(f'{text} Then press Enter.\n')
    except EOFError:
        raise HivlaError('Calibration needs answers. Run it in a terminal.') from None


def _asker(client: Client, rig: Rig, topic: topics.Topic) -> calibration.Ask:
    mailbox = client.node.mailbox(topic)

    def read() -> Array:
        state = client.wait_until(mailbox.take, topic.name, 5)
        return by_name(state.name, state.position, rig.joints)

    def ask(text: str) -> Array:
        _prompt(text)
        while np.ptp(poses := [read() for _ in range(_SAMPLES)], axis=0).max() > _STILL:
            _prompt('It moved. Hold it still.')
        return np.mean(poses, 0)

    return ask
