"""What leaves this machine."""

from pydantic import Field

from hivla_ros.contract.schema import UserRecord


class NetworkSettings(UserRecord):
    planner_host: str = Field('', description='Address of a second host that runs the VLMs.')
