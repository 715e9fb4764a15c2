"""The names and types of `xs_sdk`'s topics and services."""

from rclpy.qos import QoSProfile
from std_srvs.srv import SetBool

from hivla_ros.contract.errors import BadInputError
from hivla_ros.hardware.xs_port import GRAVITY_COMPENSATION

try:
    from interbotix_xs_msgs import msg, srv
except ImportError:
    raise BadInputError(
        'interbotix_xs_msgs is not installed. Source the Interbotix workspace, or for the twin '
        'run `make test`, which builds it.'
    ) from None

COMMANDS = {
    'joint_group': msg.JointGroupCommand,
    'joint_single': msg.JointSingleCommand,
    'joint_trajectory': msg.JointTrajectoryCommand,
}
SERVICES = {
    'torque_enable': srv.TorqueEnable,
    'reboot_motors': srv.Reboot,
    'get_robot_info': srv.RobotInfo,
    'set_operating_modes': srv.OperatingModes,
    'set_motor_pid_gains': srv.MotorGains,
    'set_motor_registers': srv.RegisterValues,
    'get_motor_registers': srv.RegisterValues,
    GRAVITY_COMPENSATION: SetBool,
}
QOS = QoSProfile(depth=10)
"""Reliable and volatile. The driver would not hear a best-effort publisher."""
