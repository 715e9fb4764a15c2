"""Splits the graph over two hosts. Both get the same setting, and each sees which one it is."""

import socket
from pathlib import Path
from xml.etree import ElementTree

from hivla_ros.contract.errors import BadInputError

REMOTE_NODES = ['planner', 'detector']
_SOCKET_BUFFER = 4 << 20


def own_address(planner_host: str) -> str:
    """This machine's address on the way there. It is `planner_host` on that host itself."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.connect((planner_host, 7400))  # Only looks the route up; nothing is sent.
        except OSError as error:
            raise BadInputError(
                f'network.planner_host is {planner_host}, which cannot be reached '
                f'({error.strerror}). Check the address and the cable.'
            ) from None
        return str(probe.getsockname()[0])


def share(names: list[str], planner_host: str) -> list[str]:
    """Those of the nodes that run on this machine."""
    if not planner_host or 'planner' not in names:
        return names
    is_second = own_address(planner_host) == planner_host
    return [name for name in names if (name in REMOTE_NODES) == is_second]


def write_profile(closed: Path, planner_host: str, path: Path) -> None:
    """The closed Fast DDS profile, opened on the one interface that joins the two hosts."""
    own, tree = own_address(planner_host), ElementTree.parse(closed)
    for element in tree.iter():
        element.tag = element.tag.rpartition('}')[2]
    [udp] = tree.findall(".//transport_descriptor[type='UDPv4']")
    [interfaces], [peers] = udp.iter('interfaceWhiteList'), tree.iter('initialPeersList')
    ElementTree.SubElement(interfaces, 'address').text = own
    # A preview arrives in one burst. A large send buffer also keeps a dead peer from blocking us.
    for size in ('sendBufferSize', 'receiveBufferSize'):
        ElementTree.SubElement(udp, size).text = str(_SOCKET_BUFFER)
    # Multicast would now reach the whole network. The robot calls, and the second host answers.
    multicast = peers[-1]
    if own == planner_host:
        peers.remove(multicast)
    else:
        next(multicast.iter('address')).text = planner_host
    tree.write(path)
