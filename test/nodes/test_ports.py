from pathlib import Path

from hivla_ros.contract.settings import make_settings
from hivla_ros.nodes import graph as graphs
from hivla_ros.nodes.ports import is_cut_off, owned_ports
from hivla_ros.nodes.session import private_graph


def test_a_node_that_has_lost_its_port_is_started_again_though_it_answers(monkeypatch):
    monkeypatch.setattr(graphs, 'PATIENCE', 4.0)
    with private_graph(make_settings(), 'arms') as (graph, client):
        client.wait_until(lambda: not graph.attendance.absent, 'the nodes', 30)
        arms, twin = graph.processes['arms'], graph.processes['twin']
        assert owned_ports(arms.pid) and not is_cut_off(arms.pid)
        for port in owned_ports(arms.pid):
            Path(port).unlink()
        assert is_cut_off(arms.pid)
        client.require('stop')
        client.wait_until(arms.poll, 'the end of the node', 30)
        client.wait_until(lambda: graph.is_up and not graph.attendance.absent, 'the nodes', 60)
        client.require('resume')
        assert graph.processes['twin'] is twin and not is_cut_off(graph.processes['arms'].pid)
    assert not is_cut_off(arms.pid), 'it has ended'
