"""Feeds the real recorder on a scripted clock. Every sample says when it was taken."""

import struct

import numpy as np

from hivla_ros.contract import topics
from hivla_ros.contract.events import GateStatus
from hivla_ros.contract.settings import make_settings
from hivla_ros.data.recording import cdr
from hivla_ros.data.recording.folder import Folder
from hivla_ros.data.recording.layout import COMMANDS, LEADERS, STATES, Header, Message
from hivla_ros.data.recording.recorder import Recorder
from hivla_ros.data.recording.store import Store
from hivla_ros.rig.files import load_rig

EPOCH, TICK, FRAME = 1_800_000_000 * cdr.GIGA, cdr.GIGA // 50, cdr.GIGA // 30
_TWIN = load_rig()
RIG = _TWIN.model_copy(
    update={
        'cameras': {
            name: _TWIN.cameras[name].model_copy(update={'width': 96, 'height': 64})
            for name in ('cam_high', 'cam_low')
        }
    }
)
JOINTS = RIG.joints


def seconds(at):
    return (at - EPOCH) / cdr.GIGA


def picture(frame):
    """Red above, and the frame's number in twelve stripes below."""
    pixels = np.zeros((64, 96, 3), np.uint8)
    pixels[:32, :, 0] = 255
    pixels[32:] = np.repeat(frame >> np.arange(12) & 1, 8)[:, None] * 255
    return pixels


def frame_of(pixels):
    assert pixels[8, 48, 0] > 240 and pixels[8, 48, 1:].max() < 15, 'red is no longer red'
    return int((pixels[48, 4::8, 1] > 127) @ (1 << np.arange(12)))


def blank_camera_info(at):
    """Its strings and lists are empty, and its calibration is all zeros."""
    return (
        b'\0\1\0\0'
        + struct.pack('<iII4xIII4xI4x', *divmod(at, cdr.GIGA), 1, 64, 96, 1, 0)
        + bytes(265)
    )


def settings_for(folder, **options):
    options = {'folder': str(folder), 'task': 'sort the cubes', 'reserve_mb': 0} | options
    return make_settings({'recorder': options})


class ScriptedRig:
    """Each joint is measured at the time in seconds, and commanded to one more than that."""

    def __init__(self, folder, rig=RIG, **options):
        settings = settings_for(folder, **options)
        self.rig, self.folder = rig, Folder(settings, rig)
        self.store = Store(self.folder, Header.of(rig))
        self.store.recover(0).result()
        self.recorder = Recorder(settings.recorder, rig, self.store)
        self.now, self.frame = EPOCH, 0
        self.silent, self.lossy, self.frozen = set(), set(), set()
        self.grippers = [0.8, 0.8]
        self.gate = {'state': 'holding', 'reason': '', 'epoch': 'e', 'latched': False}
        self.run(0.2)

    def run(self, duration):
        for _ in range(round(duration * 50)):
            self.now += TICK
            self._joints(STATES, self.now - 7_000_000, 0)
            self._joints(COMMANDS, self.now, 1)
            leaders = cdr.Joints(['left_gripper', 'right_gripper'], self.grippers)
            self.sample(LEADERS, self.now, cdr.write_joints(self.now, leaders))
            while EPOCH + (self.frame + 1) * FRAME <= self.now:
                self.frame += 1
                self._pictures(EPOCH + self.frame * FRAME)
            if self.now % (5 * TICK) == 0:
                self.set_gate()
            self.recorder.tick(self.now)

    def sample(self, topic, at, data):
        self.recorder.hear_sample(Message(topic, at, data), self.now)

    def say(self, topic, content):
        text = content if isinstance(content, str) else content.model_dump_json()
        self.recorder.hear_event(topic.name, cdr.write_text(text), self.now)

    def set_gate(self, **changes):
        self.gate |= changes
        self.say(topics.STATUS, GateStatus(**self.gate))

    def control(self, name):
        answer = self.recorder.control(name, self.now)
        assert self.store.settle(60)
        return answer

    def record(self, duration, ending='keep'):
        assert self.control('start')[0], self.status.message
        self.run(duration)
        return self.control(ending)

    @property
    def status(self):
        return self.recorder.status(self.now)

    def files(self):
        assert self.store.settle(60)
        path = self.folder.path
        return sorted(str(file.relative_to(path)) for file in path.rglob('*') if file.is_file())

    def drain(self):
        """Waits until what has been flushed is written."""
        self.store._writer.submit(int).result()

    def _joints(self, topic, at, offset):
        if topic not in self.silent:
            values = np.full(len(JOINTS), seconds(at) + offset)
            self.sample(topic, at, cdr.write_joints(at, cdr.Joints(JOINTS, values)))

    def _pictures(self, at):
        for name in set(self.rig.cameras) - self.silent:
            pixels = picture(0 if name in self.frozen else self.frame)
            encoding = 'bgr8' if name == 'cam_low' else 'rgb8'
            if not (name in self.lossy and self.frame % 10 == 0):
                ordered = pixels[..., ::-1] if encoding == 'bgr8' else pixels
                self.sample(
                    topics.IMAGE.of(name).name, at, cdr.write_image(at, name, ordered, encoding)
                )
            self.sample(topics.CAMERA_INFO.of(name).name, at, blank_camera_info(at))


def check_rows(episode):
    """Every row holds the state, command and pictures of its own time."""
    times = episode.states[:, 0].astype(float)
    assert np.allclose(np.diff(times[:-1]), 0.02, atol=1e-4)
    commanded = episode.actions[:, 0].astype(float) - 1
    assert np.allclose(commanded[:-1], times[:-1], atol=1e-4)
    for at, images in zip(commanded, episode.frames(), strict=True):
        for pixels in images.values():
            assert frame_of(pixels) == int(at * 30 + 0.01)


def record_until_killed(folder, progress, ready):
    """`progress` holds the open episode, the time fed so far, its start, and the last one kept.

    The clock runs fast, so that kills often land in a write. It waits for the disk every 0.4 s.
    """
    ready.send(True)
    rig = ScriptedRig(folder)
    while True:
        rig.control('start')
        number = rig.status.episode
        progress[1] = progress[2] = seconds(rig.now)
        progress[0] = number
        for tick in range(130):
            rig.run(0.02)
            progress[1] = seconds(rig.now)
            if tick % 20 == 0:
                rig.drain()
        rig.control('keep')
        progress[3], progress[0] = number, -1
