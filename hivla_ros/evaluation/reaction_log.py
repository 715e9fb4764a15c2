"""Listens to a live graph for what `reaction.py` needs: frames, and the commands on them."""

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hivla_ros.contract import topics
from hivla_ros.contract.events import Sighting
from hivla_ros.data.recording import cdr
from hivla_ros.evaluation.reaction import SAME_MOMENT, Command
from hivla_ros.nodes.base import TopicNode
from hivla_ros.nodes.messages import raw_stamp

_PERIOD, _DEPTH = 0.25, 300


class ReactionLog:
    """Messages are collected a few times a second and read only at the end, to add little load."""

    def __init__(self, node: TopicNode, cameras: Iterable[str]) -> None:
        self._infos = {camera: topics.CAMERA_INFO.of(camera) for camera in cameras}
        # `joint_command` goes out just after the motors' own, which a second reader would delay.
        wanted = [topics.JOINT_COMMAND, topics.JOINT_TARGET, topics.SIGHTINGS]
        # Heard as frames are, without acknowledgements, which the loop would have to handle.
        asked = {topic: replace(topic, delivery='frames') for topic in wanted}
        asked |= {topic: topic for topic in self._infos.values()}
        self._boxes = {topic: node.mailbox(how, True, _DEPTH) for topic, how in asked.items()}
        self._heard: dict[topics.Topic, list[tuple[bytes, float]]] = {topic: [] for topic in asked}
        node.every(_PERIOD, self._collect)

    def clear(self) -> None:
        self._collect()
        for messages in self._heard.values():
            messages.clear()

    def frames(self) -> dict[str, list[float]]:
        """Each picture has a `camera_info` with its stamp, which arrives even if it does not."""
        self._collect()
        return {
            camera: [raw_stamp(info) for info, _ in self._heard[topic]]
            for camera, topic in self._infos.items()
        }

    def commands(self) -> list[Command]:
        self._collect()
        return trace(
            [sent_at for _, sent_at in self._heard[topics.JOINT_COMMAND]],
            [
                (sent_at, raw_stamp(target) if len(cdr.read_joints(target).positions) else None)
                for target, sent_at in self._heard[topics.JOINT_TARGET]
            ],
            [
                Sighting.model_validate_json(cdr.read_text(raw))
                for raw, _ in self._heard[topics.SIGHTINGS]
            ],
        )

    def _collect(self) -> None:
        for topic, mailbox in self._boxes.items():
            self._heard[topic] += iter(mailbox.take_timed, None)


def trace(
    commands: Sequence[float],
    targets: Sequence[tuple[float, float | None]],
    sightings: Sequence[Sighting],
) -> list[Command]:
    """From when each command was sent, and each target, with its stamp if it has joints.

    A command answers the last target before it, whose stamp is that of its newest chunk.
    """
    asked, observed = [at for at, _ in targets], [seen.observed_at for seen in sightings]
    found = []
    for sent_at in commands:
        place = bisect.bisect(asked, sent_at)
        if place and (stamp := targets[place - 1][1]) is not None:
            index = bisect.bisect(observed, stamp + SAME_MOMENT) - 1
            if index >= 0 and observed[index] > stamp - SAME_MOMENT:
                found.append(Command(sent_at, sightings[index].captured, sightings[index].tag))
    return found
