"""What the operator sees."""

from pydantic import Field

from hivla_ros.contract.schema import UserRecord


class DashboardSettings(UserRecord):
    rate: float = Field(5.0, ge=1, le=30, description='Drawings of the panel each second.')
