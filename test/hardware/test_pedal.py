import os
from pathlib import Path

import pytest

from hivla_ros.contract.settings.recorder import RecorderSettings
from hivla_ros.hardware.pedal import EVENT, Pedal

ACTIONS = RecorderSettings(pedal_keys='A=keep, space=stop; code256=discard').pedal_actions


def press(code, at):
    """As a USB keyboard sends it: scan code, down, sync, a repeat, up."""
    events = [(4, 4, 458756), (1, code, 1), (0, 0, 0), (1, code, 2), (1, code, 0)]
    return b''.join(EVENT.pack(int(at), int(at % 1 * 1e6), *event) for event in events)


def test_presses_count_once_and_unplugging_is_harmless(tmp_path):
    device = tmp_path / 'pedal'
    pedal = Pedal(device, ACTIONS)
    for at in (10, 20):
        assert pedal.read(0) == [] and 'cannot be read' in pedal.problem
        os.mkfifo(device)
        plug = os.open(device, os.O_RDWR)
        presses = [(30, 0), (30, 0.1), (48, 1), (256, 2), (57, 3), (57, 3.1)]
        os.write(plug, b''.join(press(code, at + later) for code, later in presses))
        assert pedal.read(1) == ['keep', 'discard', 'stop', 'stop'] and not pedal.problem
        assert pedal.read(0) == []
        os.close(plug)
        device.unlink()


@pytest.mark.parametrize('name', ['recorded', '.', '/dev/null'])
def test_what_is_not_an_input_device_presses_nothing(tmp_path, name):
    (tmp_path / 'recorded').write_bytes(press(30, 1))
    pedal = Pedal(tmp_path / Path(name), ACTIONS)
    assert pedal.read(0) == [] and 'cannot be read' in pedal.problem
