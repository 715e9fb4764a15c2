import contextlib
from types import SimpleNamespace
from unittest import mock

import pytest

from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation import on_graph


def test_an_episode_is_not_counted_once_a_node_has_ended_even_if_it_is_back(monkeypatch, tmp_path):
    first, second = (mock.Mock(**{'poll.return_value': None}) for _ in range(2))
    graph = SimpleNamespace(processes={'detector': first}, folder=tmp_path)
    monkeypatch.setattr(on_graph, 'private_graph', lambda _: contextlib.nullcontext((graph, None)))
    monkeypatch.setattr(on_graph, 'GraphBench', lambda *_: SimpleNamespace(play=lambda n, _: n))
    with on_graph.graph_bench(Settings(), films=False) as play:
        assert play(1, None) == 1
        first.poll.return_value, graph.processes['detector'] = -9, second
        with pytest.raises(HivlaError, match='detector node ended, so seed 2 is not counted'):
            play(2, None)
