"""Two machines joined by a cable, made of network namespaces. Nothing in them reaches outside."""

import contextlib
import os
import shutil
import subprocess
import time
import uuid
from pathlib import Path

import pytest

from hivla_ros.nodes import surroundings

_PATH = f'{os.environ["PATH"]}:/usr/sbin:/sbin'
# Fast DDS tells machines apart by their id, and would otherwise go through shared memory.
_BOOT = """mount -t tmpfs tmpfs /dev/shm; echo $0 > /dev/shm/id
[ ! -e /etc/machine-id ] || mount --bind /dev/shm/id /etc/machine-id
ip link set lo up; echo up; exec cat"""


class Host:
    def __init__(self, stack, address, unshare):
        self.address, self._stack = address, stack
        holder = self._start([*unshare, '--net', '--mount', 'sh', '-ec', _BOOT, uuid.uuid4().hex])
        if not holder.stdout.readline():
            pytest.skip('network namespaces are not permitted here')
        self.pid = str(holder.pid)
        self.enter = ['nsenter', '-t', self.pid, '-U', '-n', '-m', '--preserve-credentials']

    def start(self, *command, output=subprocess.PIPE, **variables):
        """Its ROS settings are `variables` and the domain, whatever this process has configured."""
        return self._start([*self.enter, f'--wd={Path.cwd()}', *command], output, variables)

    def ip(self, words):
        assert self.start('ip', *words.split()).wait() == 0, words

    def is_linked(self):
        return 'state UP' in self.start('ip', 'link', 'show', 'cable').stdout.read()

    def sent(self):
        """Bytes and packets that have left by the cable."""
        counts = Path(f'/proc/{self.pid}/net/dev').read_text().partition('cable:')[2].split()
        return int(counts[8]), int(counts[9])

    def _start(self, command, output=subprocess.PIPE, variables=()):
        plain = {
            key: value
            for key, value in os.environ.items()
            if key == 'ROS_DOMAIN_ID' or key not in surroundings.VARIABLES
        }
        process = subprocess.Popen(
            command,
            env=plain | {'PATH': _PATH} | dict(variables),
            stdin=subprocess.PIPE,
            stdout=output,
            text=True,
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process


@contextlib.contextmanager
def two_hosts():
    if not all(shutil.which(tool, path=_PATH) for tool in ('ip', 'unshare', 'nsenter')):
        pytest.skip('this needs iproute2 and util-linux')
    with contextlib.ExitStack() as stack:
        first = Host(stack, '10.77.0.1', ['unshare', '--map-root-user'])
        same_user = ['nsenter', '-t', first.pid, '-U', '--preserve-credentials']
        second = Host(stack, '10.77.0.2', [*same_user, 'unshare'])
        first.ip(f'link add name cable type veth peer name cable netns {second.pid}')
        for host in (first, second):
            host.ip('link set dev cable addrgenmode none')  # IPv6 would chatter.
            host.ip(f'address add {host.address}/24 dev cable')
            host.ip('link set dev cable up')
        # Fast DDS ignores for good an interface that is not yet running as it starts.
        wait_for(lambda: first.is_linked() and second.is_linked(), lambda: 'no link', 10)
        yield first, second


def wait_for(condition, explain, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.1)
