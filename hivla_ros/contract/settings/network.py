"""What leaves this machine."""

import ipaddress

from pydantic import Field, field_validator

from hivla_ros.contract.schema import UserRecord


class NetworkSettings(UserRecord):
    planner_host: str = Field(
        '',
        description='IPv4 address of a second host for the planner and detector, set on both '
        'hosts; empty keeps all traffic on this machine.',
    )

    @field_validator('planner_host')
    @classmethod
    def _is_one_host(cls, text: str) -> str:
        if not text:
            return text
        try:
            address = ipaddress.IPv4Address(text)
        except ValueError:
            raise ValueError('Give an IPv4 address, such as 192.168.1.20') from None
        if (
            address.is_loopback
            or address.is_multicast
            or address.is_unspecified
            or address.is_reserved
        ):
            raise ValueError("Give the second host's address on the network that the two share")
        return text
