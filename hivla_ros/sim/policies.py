"""Tells the scripted expert from a policy folder, for whatever runs on the twin."""

from hivla_ros.contract.settings import EXPERT, Settings
from hivla_ros.policy.manifest import read_manifest
from hivla_ros.rig.description import Rig
from hivla_ros.sim.tasks import PLACEMENTS


def known_commands(settings: Settings, rig: Rig) -> list[str]:
    """The commands of the chosen policy, once it is known to fit the rig."""
    if settings.policy == EXPERT:
        return list(PLACEMENTS)
    manifest = read_manifest(settings.policy_folder)
    manifest.check_against(rig)
    return manifest.commands
