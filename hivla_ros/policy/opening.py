"""Opens whichever policy the settings name, once it is known to fit the rig."""

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings
from hivla_ros.policy.interface import Policy
from hivla_ros.policy.manifest import Manifest, read_manifest
from hivla_ros.rig.description import Rig


def describe_policy(settings: Settings, rig: Rig) -> Manifest:
    """Quick: no engine is loaded."""
    manifest = read_manifest(settings.policy_folder)
    manifest.check_against(rig)
    if rig.hardware and manifest.knows_only_the_twin and not settings.shadow:
        raise BadInputError(
            'This policy was trained only on the twin, so it may not move real arms. '
            'Name one of your own with --policy, or watch this one with --shadow.'
        )
    return manifest


def open_policy(settings: Settings, rig: Rig) -> Policy:
    from hivla_ros.policy.engines import load_policy

    describe_policy(settings, rig)
    options = settings.controller
    return load_policy(settings.policy_folder, options.engine, options.threads)
