"""Policies from other runtimes."""

from typing import Any

from pydantic import Field, field_validator

from hivla_ros.contract.schema import UserRecord


class Conventions(UserRecord):
    """What a checkpoint does not say about itself. An empty value is one that is not stated."""

    gripper: str = Field(
        '',
        max_length=50,
        description="The policy's gripper units: `servo_angle`, `ros1`, `main`, `2.0`, "
        '`pi0`, or its values for closed and open, such as `0..1`.',
    )
    joints: str = Field(
        '',
        max_length=4000,
        description="The rig's joints in the policy's order, with commas; or `aloha` for left "
        'then right.',
    )
    cameras: str = Field(
        '',
        max_length=2000,
        description="The rig's camera for each of the policy's that is named otherwise: "
        '`top=cam_high,wrist=cam_left_wrist`. For an original ACT checkpoint, list them all.',
    )
    rate: float = Field(
        0.0, ge=0, le=1000, description='Frames a second in its training data; 0 if not stated.'
    )
    command: str = Field(
        '', max_length=500, description='What a policy that takes no language does, in words.'
    )

    @field_validator('joints', 'cameras', mode='before')
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        """A file may give a list or a mapping, but a ROS parameter cannot hold either here."""
        if isinstance(value, dict):
            value = [f'{theirs}={ours or ""}' for theirs, ours in value.items()]
        return ','.join(map(str, value)) if isinstance(value, list) else value

    def over(self, *others: 'Conventions') -> 'Conventions':
        """These, with each gap filled by the first of the others that states it."""
        return Conventions(**{
            name: next(filter(None, values), values[0])
            for name in Conventions.model_fields
            if (values := [getattr(layer, name) for layer in (self, *others)])
        })  # fmt: skip


class ForeignSettings(Conventions):
    reply_timeout: float = Field(
        5.0, gt=0, le=600, description='Longest wait for a policy server, in s.'
    )
    warm_up_timeout: float = Field(
        120.0, gt=0, le=500, description='The same for its first reply, before any motion.'
    )
    lerobot_python: str = Field(
        '~/.cache/hivla_ros/lerobot/bin/python',
        description='The Python that has LeRobot, for exporting its checkpoints.',
    )
    gym_python: str = Field(
        '~/.cache/hivla_ros/gym-aloha/bin/python',
        description='The Python that has gym-aloha, for `hivla bench gym`.',
    )
