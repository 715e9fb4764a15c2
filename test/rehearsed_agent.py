"""Lockstep episodes in which the scripted expert drives, and nothing needs a picture."""

from types import SimpleNamespace

import numpy as np

from hivla_ros.agent.policy_probe import probe_policy
from hivla_ros.contract.settings import make_settings
from hivla_ros.evaluation.lockstep import Agent, Delays, Lockstep
from hivla_ros.policy.interface import Description
from hivla_ros.sim.expert import ScriptedExpert
from hivla_ros.sim.oracles import OracleDetector, OraclePlanner
from hivla_ros.sim.tasks import PLACEMENTS, Task

COMMAND = 'put the red cube in the blue cup'
BLIND = SimpleNamespace(render=lambda name: np.zeros((8, 8, 3), np.uint8))


def episode(twin, commands=(COMMAND,), planner=None, joints=None, delay=0.2, seed=0, **settings):
    """Without a planner, an oracle gives the commands."""
    twin.reset(seed, joints)
    settings, expert = make_settings(settings), ScriptedExpert(twin)
    description = Description(list(PLACEMENTS), expert.joints, expert.rate, [])
    probe = probe_policy(expert, description, settings, twin.rig)
    task = Task('', tuple(PLACEMENTS[command] for command in commands), '')
    planner = planner or OraclePlanner(twin, task)
    agent = Agent(planner, OracleDetector(twin), expert, probe, list(PLACEMENTS))
    return Lockstep(twin, BLIND, agent, settings, Delays(planner=delay))
