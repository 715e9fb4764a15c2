import os

import pytest

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.settings import make_settings
from hivla_ros.nodes import middleware, session
from hivla_ros.nodes.graph import Graph
from hivla_ros.nodes.images import raw_pixels


def test_a_private_graph_avoids_a_domain_that_has_one(monkeypatch):
    taken = int(os.environ['ROS_DOMAIN_ID'])
    with middleware.claim_domain():
        monkeypatch.setattr(session, '_PRIVATE_DOMAINS', [taken] * 50 + [taken + 1])
        session.enter_free_domain()
        assert os.environ['ROS_DOMAIN_ID'] == str(taken + 1)
        monkeypatch.setattr(session, '_PRIVATE_DOMAINS', [taken])
        with pytest.raises(HivlaError, match='Every private ROS domain'):
            session.enter_free_domain()


def test_still_pictures_differ_in_one_pixel_alone():
    with session.private_graph(make_settings({'twin.still_pictures': True}), 'arms') as (_, client):
        box = client.node.mailbox(topics.IMAGE.of('cam_high'), raw=True)
        first = raw_pixels(client.wait_until(box.take, 'a picture', 30))
        client.reset_twin(5)
        second = raw_pixels(client.wait_until(box.take, 'a picture', 30))
    assert first.std() > 10 and (first != second).any(-1).sum() == 1


def test_a_line_that_several_nodes_say_shows_once_and_a_later_repeat_shows_again(tmp_path, caplog):
    graph = Graph(make_settings(), tmp_path)
    with caplog.at_level('INFO'):
        for text, now in [('stalled', 0), ('stalled', 20), ('back', 21), ('stalled', 31)]:
            graph._show(text, now)
    assert caplog.messages == ['stalled', 'back', 'stalled']
