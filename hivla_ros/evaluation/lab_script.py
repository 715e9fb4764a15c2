"""`python -m hivla_ros.evaluation.lab_script SETTINGS COMMAND`: the lab loop, in torch eager.

A LeRobot checkpoint runs in LeRobot's Python, and the loop waits for it as for any other call.
"""

import sys

from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.lerobot_peer import lerobot_peer
from hivla_ros.nodes import lab_loop
from hivla_ros.nodes.restarts import end_with_parent
from hivla_ros.policy import engines
from hivla_ros.policy.foreign.binding import Foreign, camera_sizes
from hivla_ros.policy.foreign.lerobot_process import find_python
from hivla_ros.policy.grippers import InRigUnits
from hivla_ros.policy.opening import is_our_own
from hivla_ros.rig.files import load_rig


def run(settings: Settings, command: str) -> None:
    options, rig = settings.controller, load_rig(settings.rig)
    if is_our_own(settings):
        policy = engines.load_policy(settings.policy_folder, 'torch', options.threads)
        return lab_loop.run(policy, options, command)
    foreign = Foreign(settings.policy, settings.foreign, camera_sizes(rig))
    engine = engines.choose_engine()[0] if options.engine == 'auto' else options.engine
    python = find_python(settings.foreign)
    with lerobot_peer(python, foreign, options.threads, engine == 'tensorrt') as peer:
        return lab_loop.run(InRigUnits(peer, foreign.fit(rig)), options, command)


if __name__ == '__main__':
    end_with_parent()
    run(Settings.model_validate_json(sys.argv[1]), sys.argv[2])
