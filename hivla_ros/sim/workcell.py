"""The twin with all that stands round it: leaders, hands on them, drivers, and their faults."""

from hivla_ros.contract.events import TwinFault
from hivla_ros.contract.settings import TwinSettings
from hivla_ros.rig.description import Rig
from hivla_ros.sim.operator import SimOperator
from hivla_ros.sim.scene import Scene
from hivla_ros.sim.servos import FollowerServos, LeaderServos
from hivla_ros.sim.twin import Twin
from hivla_ros.sim.xs_driver import XsDriver


class Workcell:
    def __init__(
        self, rig: Rig, settings: TwinSettings, seed: int = 0, scene: Scene | None = None
    ) -> None:
        self._rig, self._pose = rig, rig.parked_pose if settings.parked else rig.start_pose
        self.twin = Twin(rig, scene=scene)
        self.twin.reset(seed, self._pose)
        self.leaders = {
            side: LeaderServos(arm.leader) for side, arm in rig.arms.items() if arm.leader
        }
        self.operator = SimOperator(self.twin, self.leaders, settings.operator == 'expert')
        self.drivers: dict[str, XsDriver] = {}
        """By namespace; none unless the settings ask for them."""
        for side, arm in rig.arms.items() if settings.xs_sdk else ():
            self.drivers[rig.followers[side]] = XsDriver(
                FollowerServos(self.twin, side), arm.urdf, True
            )
            if arm.leader:
                self.drivers[rig.leaders[side]] = XsDriver(
                    self.leaders[side], arm.leader.urdf, False
                )
        self.stalled_cameras: set[str] = set()

    def reset(self, seed: int) -> None:
        self.twin.reset(seed, self._pose)
        for namespace in self._rig.followers.values() if self.drivers else ():
            self.drivers[namespace].bank.hold_here()

    def move_hands(self, now: float, dt: float) -> None:
        self.operator.step(now)
        for leader in self.leaders.values():
            leader.step(dt)

    def inject(self, fault: TwinFault) -> None:
        """A joint of a leader is named `leader_left_waist`. Servo faults need the drivers."""
        side, _, joint = fault.name.removeprefix('leader_').partition('_')
        is_leader = fault.name.startswith('leader_')
        driver = self.drivers.get(
            (self._rig.leaders if is_leader else self._rig.followers).get(side, '')
        )
        if fault.kind == 'clear':
            self._clear()
        elif fault.kind == 'camera_stall':
            self.stalled_cameras.add(fault.name)
        elif fault.kind == 'blocked' and is_leader and side in self.leaders:
            self.leaders[side].held = True
        elif fault.kind == 'blocked' and fault.name in self._rig.joints:
            self.twin.block(fault.name)
        elif driver and joint in driver.bank.names:
            servo = driver.bank.names.index(joint)
            if fault.kind == 'bus_error':
                driver.unreadable_from = servo
            elif fault.kind == 'overload':
                driver.bank.shut_down(servo)
            else:
                driver.frozen_state = driver.state()

    def _clear(self) -> None:
        """A servo that has shut down still needs its reboot."""
        self.stalled_cameras.clear()
        self.twin.block(None)
        for leader in self.leaders.values():
            leader.held = False
        for driver in self.drivers.values():
            driver.unreadable_from = driver.frozen_state = None
