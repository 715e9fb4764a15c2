"""A live graph for tests. The scripted expert drives, and stand-in servers plan and judge."""

import contextlib

from chat_stand_in import ChatStandIn

from hivla_ros.contract.settings import make_settings
from hivla_ros.evaluation.fault_drill import Drill
from hivla_ros.nodes.session import running_graph

COMMAND = 'put the red cube in the blue cup'


@contextlib.contextmanager
def live_graph(folder, plan=COMMAND, verdict='no', policy='expert', job='autonomy', **more):
    """Further settings are written with two underscores for the dot."""
    with ChatStandIn(plan) as planner, ChatStandIn(verdict) as detector:
        models = {'policy': policy, 'planner.server': planner.url, 'detector.server': detector.url}
        # Each request is then for a decision, so that a test can script the replies.
        models['agent.description'] = 'raw_contacts'
        settings = make_settings(models, {key.replace('__', '.'): more[key] for key in more})
        with running_graph(settings, folder, job) as (graph, client):
            yield Drill(graph, client, settings, 'a task')
