"""The preflight's look at the drivers and cameras. It has no means to move anything."""

import functools
import time
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.findings import Finding, judged
from hivla_ros.control.procedures import Run, together
from hivla_ros.hardware.interbotix import InterbotixMotors
from hivla_ros.hardware.xs_inspection import inspect
from hivla_ros.nodes.camera_topic import matching_qos
from hivla_ros.nodes.client import Client
from hivla_ros.rig.description import Camera, Rig

_COUNTING_TIME, _DISCOVERY_TIME, _LEAST_SHARE = 2.0, 4.0, 0.9
_USB_REMEDY = 'Use a USB 3 port and cable, with at most two cameras on a hub.'


def survey_arms(client: Client, rig: Rig, has_graph: bool) -> tuple[list[Finding], Array | None]:
    """Also the followers' pose, if they gave one."""
    from hivla_ros.nodes.xs_client import XsClient

    connect = functools.partial(XsClient, client.node, read_only=True)
    followers, leaders = (
        InterbotixMotors.followers(rig, connect),
        InterbotixMotors.leaders(rig, connect),
    )
    inspections = [inspect(followers.arms[side], arm) for side, arm in rig.arms.items()]
    inspections += [
        inspect(leaders.arms[s], arm.leader) for s, arm in rig.arms.items() if arm.leader
    ]
    run = Run(together(inspections))
    while not run.done:
        run.step(time.monotonic())
        client.pause(0.002)
    findings = [finding for found in run.result for finding in found]
    if not has_graph and (topic := followers.rival()):
        findings.append(
            Finding('problem', 'followers', f'another program publishes on {topic}', 'Stop it.')
        )
    reading = followers.read()
    return findings, reading.positions if reading else None


def survey_camera(client: Client, name: str, camera: Camera, has_graph: bool) -> list[Finding]:
    try:
        if camera.topic:
            kind = CompressedImage if camera.topic.endswith('/compressed') else Image
            return _on_topic(client, name, camera, kind, camera.topic)
        from hivla_ros.hardware.camera_survey import attached_cameras, measure_rate

        attached = {each.serial: each for each in attached_cameras()}
        if not (device := attached.get(camera.serial)):
            found = f'{camera.serial} is not attached; there is {", ".join(attached) or "none"}'
            return [
                Finding(
                    'problem', name, found, 'Plug it in, or run `hivla calibrate --only cameras`.'
                )
            ]
        usb = judged(not device.is_usb_2, name, f'{device.name} on USB {device.usb}', _USB_REMEDY)
        if has_graph:  # Its node has the camera open.
            return [
                usb,
                *_on_topic(client, name, camera, CameraInfo, topics.CAMERA_INFO.of(name).name),
            ]
        return [usb, _rate(name, camera, measure_rate(camera, _COUNTING_TIME), _USB_REMEDY)]
    except HivlaError as error:
        return [Finding('problem', name, str(error))]


def _on_topic(client: Client, name: str, camera: Camera, kind: Any, topic: str) -> list[Finding]:
    arrivals: list[float] = []
    sizes = set()

    def hear(message: Any) -> None:
        arrivals.append(time.monotonic())
        if kind is not CompressedImage:
            sizes.add((message.width, message.height))

    node, resolved = client.node, client.node.resolve_topic_name(topic)
    try:
        sources = client.wait_until(
            lambda: node.get_publishers_info_by_topic(resolved), topic, _DISCOVERY_TIME
        )
        node.create_subscription(kind, topic, hear, matching_qos(sources))
        client.wait_until(lambda: arrivals, topic, _DISCOVERY_TIME)
        client.pause(_COUNTING_TIME)
    except HivlaError:
        remedy = 'Start its driver, or mend the topic: its name differs between versions.'
        return [Finding('problem', name, f'nothing arrives on {topic}', remedy)]
    finally:
        for subscription in [s for s in node.subscriptions if s.topic_name == resolved]:
            node.destroy_subscription(subscription)
    profile = f'{camera.width},{camera.height},{camera.rate}'
    remedy = f"Set its driver's depth_module.color_profile to {profile}."
    wrong = sizes - {(camera.width, camera.height)}
    return [
        _rate(name, camera, (len(arrivals) - 1) / _COUNTING_TIME, remedy),
        *(
            Finding('problem', name, f'pictures of {width}x{height}', remedy)
            for width, height in wrong
        ),
    ]


def _rate(name: str, camera: Camera, rate: float, remedy: str) -> Finding:
    found = f'{rate:.1f} pictures a second, of {camera.rate}'
    return judged(rate >= _LEAST_SHARE * camera.rate, name, found, remedy)
