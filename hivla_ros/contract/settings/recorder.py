"""What is recorded, and where."""

from pydantic import Field

from hivla_ros.contract.schema import UserRecord


class RecorderSettings(UserRecord):
    folder: str = Field('', description='Where episodes go; empty to record nothing.')
    task: str = Field('', description='What the demonstrations show, in plain words.')
