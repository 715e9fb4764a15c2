"""D405s made of librealsense's software devices. A JSON file says how each behaves just now.

Run as a script, this is the stream process with those in place of the USB bus. Only the list of
devices, the reset and the hangs are stand-ins: the library does not list a software device.
"""

import ctypes
import itertools
import json
import os
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pyrealsense2 as rs

from hivla_ros.hardware import realsense, realsense_worker

WIDTH, HEIGHT = 96, 64
OPTIONS = ('exposure', 'enable_auto_exposure', 'white_balance', 'enable_auto_white_balance')


class SoftwareCamera:
    def __init__(self, serial, usb='3.2', rates=(15, 30), separate_colour=False):
        self.serial, self.device = serial, rs.software_device()
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.device.register_info(rs.camera_info.name, 'Intel RealSense D405')
        self.device.register_info(rs.camera_info.usb_type_descriptor, usb)
        self.sensor = self.device.add_sensor('Stereo Module')
        self.sensor.add_read_only_option(rs.option.depth_units, 1e-4)
        self._add(rs.stream.depth, rs.format.z16, 90, uid=1)
        if separate_colour:
            self.sensor = self.device.add_sensor('RGB Camera')
        for name in OPTIONS:
            self.sensor.add_option(getattr(rs.option, name), rs.option_range(0, 165000, 1, 1))
            self.sensor.set_option(getattr(rs.option, name), 7)  # What the last program left.
        self._add(rs.stream.color, rs.format.yuyv, 60, uid=2)
        for rate in rates:
            self.profile = self._add(rs.stream.color, rs.format.rgb8, rate, uid=2)

    def _add(self, kind, form, rate, uid):
        lens, stream = rs.intrinsics(), rs.video_stream()
        lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = (
            WIDTH,
            HEIGHT,
            70,
            71,
            47,
            31,
        )
        lens.model, lens.coeffs = rs.distortion.inverse_brown_conrady, [-0.0625, 0.125, 0, 0, 0]
        stream.type, stream.fmt, stream.fps, stream.uid = kind, form, rate, uid
        stream.width, stream.height, stream.bpp, stream.intrinsics = WIDTH, HEIGHT, 3, lens
        return self.sensor.add_video_stream(stream).as_video_stream_profile()

    def send(self, number, colour=(255, 0, 0), domain='global_time', stamp=None, noise=None):
        picture = np.full((HEIGHT, WIDTH, 3), colour, np.uint8)
        picture[0, 0] = (number if noise is None else noise) % 256
        frame = rs.software_video_frame()
        frame.pixels, frame.stride, frame.bpp, frame.profile = picture, 3 * WIDTH, 3, self.profile
        frame.frame_number, frame.domain = number, getattr(rs.timestamp_domain, domain)
        frame.timestamp = 1000 * (time.time() if stamp is None else stamp)
        self.sensor.on_video_frame(frame)

    def options(self):
        return [self.sensor.get_option(getattr(rs.option, name)) for name in OPTIONS]


class Bus:
    """The file maps each attached serial to its state."""

    def __init__(self, path):
        self.path, self.cameras = Path(path), {}
        self.command = [sys.executable, __file__, str(path)]

    def set(self, states):
        draft = self.path.with_suffix(f'.{os.getpid()}')
        draft.write_text(json.dumps(states))
        draft.replace(self.path)

    def states(self):
        return json.loads(self.path.read_text())

    def query_devices(self):
        for serial in self.states().keys() - self.cameras.keys():
            self.cameras[serial] = SoftwareCamera(serial)
        return [self.cameras[serial].device for serial in self.states()]

    def feed(self):
        for number in itertools.count(1):
            time.sleep(1 / 30)
            for serial, state in self.states().items():
                if (camera := self.cameras.get(serial)) and state not in ('wedged', 'stop_hangs'):
                    colour = {'covered': (9, 0, 0), 'blue': (0, 0, 255)}.get(state, (255, 0, 0))
                    camera.send(number, colour, noise=0 if state == 'frozen' else None)


def main():
    bus = Bus(sys.argv[1])
    opening, closing = realsense.ColourStream.__init__, realsense.ColourStream.close

    def hang_if(state):
        if state in bus.states().values():
            bus.path.with_name('hung').write_text(str(os.getpid()))
            ctypes.PyDLL(None).sleep(600)  # With the interpreter lock held.

    def start(stream, device, camera):
        hang_if('start_hangs')
        if 'crashes' in bus.states().values():
            os._exit(139)
        opening(stream, device, camera)

    def stop(stream):
        hang_if('stop_hangs')
        closing(stream)
        bus.path.with_name('stopped').touch()

    def reset(device):
        bus.set(bus.states() | {device.get_info(rs.camera_info.serial_number): 'well'})

    realsense.open_context = lambda: bus
    realsense.ColourStream.__init__, realsense.ColourStream.close = start, stop
    rs.device.hardware_reset = reset
    realsense_worker.SEARCH_PERIOD = realsense_worker.RESET_TIME = 0.05
    threading.Thread(target=bus.feed, daemon=True).start()
    realsense_worker.main()


if __name__ == '__main__':
    main()
