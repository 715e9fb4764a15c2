"""Reads the joint order and the camera names that a user states for a policy."""

from hivla_ros.contract.errors import BadInputError

_ARM = ('waist', 'shoulder', 'elbow', 'forearm_roll', 'wrist_angle', 'wrist_rotate', 'gripper')
ALOHA_JOINTS = [f'{side}_{joint}' for side in ('left', 'right') for joint in _ARM]


def joint_order(stated: str) -> list[str]:
    names = [name.strip() for name in stated.split(',')]
    return ALOHA_JOINTS if stated.lower() == 'aloha' else names


def camera_names(stated: str) -> dict[str, str]:
    """The rig's name for each of the policy's cameras; empty for one that is left out."""
    pairs = [[name.strip() for name in part.split('=')] for part in stated.split(',') if part]
    names = {pair[0]: pair[-1] for pair in pairs}
    used = list(filter(None, names.values()))
    if '' in names or len(names) < len(pairs) or len(set(used)) < len(used):
        problem = 'has a name twice, or none before an equals sign'
    elif any(len(pair) > 2 for pair in pairs):
        problem = 'lacks a comma'
    else:
        return names
    raise BadInputError(
        f'foreign.cameras is {stated!r}, which {problem}. Write it as '
        'top=cam_high,wrist=cam_left_wrist.'
    )
