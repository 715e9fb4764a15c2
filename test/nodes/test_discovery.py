"""Our participants beside a stock bring-up and the user's tools, on a machine with a network."""

import itertools
import sys
from pathlib import Path

import pytest
from hosts import two_hosts, wait_for

PARTICIPANTS = str(Path(__file__).with_name('participants.py'))
# What Humble's ROS_LOCALHOST_ONLY=1 does. Later releases have dropped the variable.
LOCALHOST_ONLY = """<profiles><transport_descriptors>
<transport_descriptor><transport_id>udp</transport_id><type>UDPv4</type>
<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList></transport_descriptor>
<transport_descriptor><transport_id>shm</transport_id><type>SHM</type></transport_descriptor>
</transport_descriptors><participant profile_name="only" is_default_profile="true"><rtps>
<userTransports><transport_id>udp</transport_id><transport_id>shm</transport_id></userTransports>
<useBuiltinTransports>false</useBuiltinTransports></rtps></participant></profiles>"""


class Roll:
    def __init__(self, folder):
        self._log, profile = folder / 'heard', folder / 'only.xml'
        profile.write_text(LOCALHOST_ONLY)
        self._variables = {
            'only': {
                'FASTDDS_DEFAULT_PROFILES_FILE': str(profile),
                'FASTRTPS_DEFAULT_PROFILES_FILE': str(profile),
            },
            'range': {'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST'},
        }

    def start(self, host, kind, count):
        variables = self._variables.get(kind.partition('_')[0], {})
        with self._log.open('a') as log:
            host.start(sys.executable, PARTICIPANTS, kind, str(count), output=log, **variables)
        names = [f'{kind}_{index}' for index in range(count)]
        self.meet(names[-1:], names[-1:])
        return names

    def start_stock(self, host, role, each):
        kinds = ('default', 'only', 'range')
        return [name for kind in kinds for name in self.start(host, f'{kind}_{role}', each)]

    def heard(self):
        return {tuple(line.split()) for line in self._log.read_text().splitlines()}

    def meet(self, some, others):
        wanted = {*itertools.product(some, others), *itertools.product(others, some)}
        wait_for(lambda: wanted <= self.heard(), lambda: sorted(wanted - self.heard()), 60)


@pytest.mark.parametrize('first', ['drivers', 'ours'])
def test_the_drivers_and_tools_find_us_and_the_network_does_not(tmp_path, first):
    with two_hosts() as (robot, neighbour):
        roll = Roll(tmp_path)
        if first == 'ours':
            ours = roll.start(robot, 'ours', 14)
            roll.meet(ours, ours)
            assert robot.sent() == (0, 0)
        drivers = roll.start_stock(robot, 'driver', 6)
        stranger = roll.start(neighbour, 'stranger', 1)
        if first == 'drivers':
            ours = roll.start(robot, 'ours', 14)
        roll.meet(ours, ours + drivers + roll.start_stock(robot, 'tool', 1))
        # The cable works, for those that use it.
        roll.meet(stranger, ['default_driver_0', 'default_tool_0'])
        mixed = {*itertools.product(stranger, ours), *itertools.product(ours, stranger)}
        assert not mixed & roll.heard()
