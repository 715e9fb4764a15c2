"""Tells the scripted expert from a policy folder, and whether the models know the twin's scene."""

import shlex

from hivla_ros.agent.adapter import Role
from hivla_ros.agent.roles import local_adapters
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import EXPERT, PRETRAINED, Settings
from hivla_ros.policy.manifest import read_manifest
from hivla_ros.policy.opening import describe_policy
from hivla_ros.rig.description import Rig
from hivla_ros.sim.scene import Scene, load_scene, shipped_scenes


def open_scene(settings: Settings, rig: Rig) -> Scene:
    """The chosen scene, once its things are known to suit the rig."""
    scene = load_scene(settings.scene)
    if settings.scene not in shipped_scenes():
        from hivla_ros.sim.scene_checks import check_scene

        check_scene(scene, rig, settings.scene)
    return scene


def known_commands(settings: Settings, rig: Rig, vlms: bool = True) -> list[str]:
    """The commands of the chosen policy, once it is known to fit the rig and the scene.

    `vlms` is false where something else stands in for the planner and the detector.
    """
    if rig.hardware and settings.policy == EXPERT:
        raise BadInputError('The scripted expert reads simulator state. Use it on the twin.')
    if rig.hardware:
        return describe_policy(settings, rig).commands
    scene, is_expert = open_scene(settings, rig), settings.policy == EXPERT
    commands = list(scene.placements) if is_expert else describe_policy(settings, rig).commands
    refuse_shipped_models(settings, scene, local_adapters(settings, commands) if vlms else [])
    return commands


def has_learnt(commands: list[str], scene: Scene) -> bool:
    return all(step.command in commands for step in scene.trained_placements)


def refuse_shipped_models(settings: Settings, scene: Scene, roles: list[Role]) -> None:
    """On a scene new to them: a shipped policy, and the shipped adapters among `roles`."""
    is_new, remedies = not any(map(scene.is_like, shipped_scenes())), {}
    is_shipped = PRETRAINED.resolve() in (folder := settings.policy_folder).resolve().parents
    if is_shipped and (is_new or not has_learnt(read_manifest(folder).commands, scene)):
        remedies['policy'] = '--policy'
    for role in roles:
        if is_new and not getattr(settings, role).adapter:
            remedies[role] = f'{role}.server or {role}.adapter'
    if remedies:
        name = shlex.quote(settings.scene)
        names = ' and '.join(', '.join(remedies).rsplit(', ', 1))
        raise BadInputError(
            f'The shipped {names} did not learn the scene {name}. What works there: `hivla eval '
            f'--scene {name} --suite pairings --policy expert --agent oracle`. Or bring your own '
            f'from `hivla train --scene {name}`, with {"; ".join(remedies.values())}.'
        )
