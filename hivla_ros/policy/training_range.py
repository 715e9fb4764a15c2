"""The joint states that a policy was trained on, where its files tell."""

from hivla_ros.contract.settings import Settings
from hivla_ros.policy.foreign.binding import Foreign, camera_sizes
from hivla_ros.policy.manifest import read_manifest
from hivla_ros.policy.opening import is_our_own, is_server, is_skills_file
from hivla_ros.rig.description import Rig, is_gripper


def usual_states(settings: Settings, rig: Rig) -> dict[str, tuple[float, float]]:
    """Each joint's centre and spread, in radians."""
    if is_server(settings) or is_skills_file(settings):
        return {}
    if is_our_own(settings):
        manifest = read_manifest(settings.policy_folder)
        statistics = manifest.statistics
        rows = zip(manifest.joints, statistics.state_mean, statistics.state_scale, strict=True)
        return {joint: (mean, scale) for joint, mean, scale in rows}
    foreign = Foreign(settings.policy, settings.foreign, camera_sizes(rig))
    rows = zip(
        foreign.joints, foreign.outline.state.centre, foreign.outline.state.spread, strict=True
    )
    # Its grippers are in units of its own, which are checked as it is bound to the rig.
    return {
        j: (mean, scale) for j, mean, scale in rows if foreign.outline.scaled and not is_gripper(j)
    }
