"""Finds out which nodes are alive. DDS takes 20 s to notice a killed one, and never a hung one."""

from typing import Any

from rcl_interfaces.srv import GetParameterTypes

from hivla_ros.dashboard.board import Board
from hivla_ros.nodes.base import TopicNode

_REPORTING = ('arms', 'recorder')
_QUIET = ('planner', 'detector', 'inference', 'controller', 'teleop')
"""These say nothing while idle, so they are asked for an empty list of parameters."""
_ASK_AFTER = 0.15
_GIVE_UP = 2.0


class RollCall:
    def __init__(self, node: TopicNode) -> None:
        self._node = node
        self._seen: set[str] = set()
        self._clients: dict[str, Any] = {}
        self._settled: list[str] = []
        self._asked: dict[str, tuple[float, Any]] = {}

    def look(self, is_calling: bool) -> list[str]:
        """Every node that has been seen, so that one that leaves is missed."""
        if not is_calling:  # An idle client is woken by the answers to every other client.
            self._asked.clear()
            while self._clients:
                self._node.destroy_client(self._clients.popitem()[1])
        # A server stalls on a request from a client that it has yet to discover, so a client is
        # made at one look and not used before the next.
        self._settled = list(self._clients)
        here = self._node.get_namespace()
        self._seen |= {
            name for name, space in self._node.get_node_names_and_namespaces() if space == here
        }
        for name in self._seen.intersection(_QUIET if is_calling else ()) - self._clients.keys():
            service = f'{name}/get_parameter_types'
            self._clients[name] = self._node.create_client(GetParameterTypes, service)
        return [name for name in (*_REPORTING, *_QUIET) if name in self._seen]

    def call(self, board: Board) -> None:
        """A node at work gives other signs of life, and is left alone."""
        for name in self._settled:
            client, is_quiet = self._clients[name], board.silence(name) > _ASK_AFTER
            if name in self._asked:
                at, reply = self._asked[name]
                if reply.done():
                    board.beat(name)
                elif board.now - at < _GIVE_UP:
                    continue
                else:
                    client.remove_pending_request(reply)
                del self._asked[name]
            if is_quiet and client.service_is_ready():
                self._asked[name] = board.now, client.call_async(GetParameterTypes.Request())
