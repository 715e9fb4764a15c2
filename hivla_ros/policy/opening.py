"""Opens whichever policy the settings name, once it is known to fit the rig."""

from collections.abc import Callable
from pathlib import Path

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings
from hivla_ros.policy import skills
from hivla_ros.policy.engines import load_policy
from hivla_ros.policy.foreign.binding import Foreign, camera_sizes
from hivla_ros.policy.foreign.manifest import is_exported
from hivla_ros.policy.interface import Description, Policy
from hivla_ros.policy.manifest import MANIFEST, read_manifest
from hivla_ros.rig.description import Rig

Found = tuple[Description, Callable[[], Policy]]


def describe_policy(settings: Settings, rig: Rig) -> Description:
    """Quick: no engine is loaded. A server is asked what it offers, and a hub name is fetched."""
    return _allowed(settings, rig)[0]


def open_policy(settings: Settings, rig: Rig) -> Policy:
    return _allowed(settings, rig)[1]()


def is_server(settings: Settings) -> bool:
    return '://' in settings.policy


def is_our_own(settings: Settings) -> bool:
    """True for a folder that `hivla train` wrote."""
    folder = settings.policy_folder
    return (folder / MANIFEST).is_file() and not is_exported(folder)


def is_skills_file(settings: Settings) -> bool:
    return Path(settings.policy).suffix.lower() in skills.SUFFIXES


def _allowed(settings: Settings, rig: Rig) -> Found:
    find = _find_skills if is_skills_file(settings) else _find
    description, opener = find(settings, rig)
    if rig.hardware and description.knows_only_the_twin and not settings.shadow:
        raise BadInputError(
            'This policy was trained only on the twin, so it may not move real arms. '
            'Name one of your own with --policy, or watch this one with --shadow.'
        )
    return description, opener


def _find(settings: Settings, rig: Rig) -> Found:
    if is_server(settings):
        from hivla_ros.policy.openpi.client import Server

        server = Server(settings.policy, settings.foreign, rig)
        return server.description, server.open
    if is_our_own(settings):
        folder, options = settings.policy_folder, settings.controller
        manifest = read_manifest(folder)
        manifest.check_against(rig)
        return manifest.description, lambda: load_policy(folder, options.engine, options.threads)
    foreign = Foreign(settings.policy, settings.foreign, camera_sizes(rig))
    return foreign.describe(rig, settings), lambda: foreign.open(rig, settings)


def _find_skills(settings: Settings, rig: Rig) -> Found:
    parts, openers = {}, {}
    for skill in skills.read_skills(settings.policy_folder):
        foreign = settings.foreign.model_copy(update=dict(skill.over(settings.foreign)))
        own = settings.model_copy(update={'policy': skill.policy, 'foreign': foreign})
        try:
            part, openers[skill.command] = _find(own, rig)
            if part.commands and skill.command not in part.commands:
                raise BadInputError(f'Its policy knows only commands like {part.commands[0]!r}.')
        except BadInputError as error:
            raise BadInputError(f'The skill {skill.command!r}: {error}') from None
        parts[skill.command] = part
    whole = skills.describe_skills(parts, rig.joints)
    return whole, lambda: skills.Skills({name: load() for name, load in openers.items()}, whole)
