"""Tells the scripted expert from a policy folder, for whatever runs on the twin."""

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import EXPERT, Settings
from hivla_ros.policy.opening import describe_policy
from hivla_ros.rig.description import Rig
from hivla_ros.sim.tasks import PLACEMENTS


def known_commands(settings: Settings, rig: Rig) -> list[str]:
    """The commands of the chosen policy, once it is known to fit the rig."""
    if settings.policy != EXPERT:
        return describe_policy(settings, rig).commands
    if rig.hardware:
        raise BadInputError('The scripted expert reads simulator state. Use it on the twin.')
    return list(PLACEMENTS)
