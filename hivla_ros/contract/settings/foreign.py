"""Policies from other runtimes."""

from pydantic import Field

from hivla_ros.contract.schema import UserRecord


class ForeignSettings(UserRecord):
    reply_timeout: float = Field(
        5.0, gt=0, le=600, description='Longest wait for a policy server, in s.'
    )
