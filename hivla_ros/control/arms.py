"""The core of the `arms` node: the gate, the motors behind it, and the operator's controls."""

from collections.abc import Callable, Sequence

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import GateStatus
from hivla_ros.contract.settings import Settings
from hivla_ros.control.controller import Target
from hivla_ros.control.gate import Gate
from hivla_ros.control.leaders import Leaders
from hivla_ros.control.motors import Motors, Reading
from hivla_ros.control.moves import Moves
from hivla_ros.control.procedures import Procedure, Run
from hivla_ros.rig.description import Rig

Answer = tuple[bool, str]
_RIVAL_CHECK_PERIOD = 0.1


class Arms:
    """Call `sense` and then `tick` before each tick. Nothing is written until a control asks."""

    def __init__(
        self,
        rig: Rig,
        settings: Settings,
        followers: Motors,
        leaders: Motors | None = None,
        cameras: Sequence[str] = (),
    ) -> None:
        self.gate = Gate(rig, settings.gate, cameras, settings.shadow)
        self._rig, self._shadow, self._followers = rig, settings.shadow, followers
        self._leaders = Leaders(rig, leaders) if leaders else None
        self._moves = Moves(rig, settings.gate, self.gate, followers)
        self._errors = Run(followers.watch_for_errors())
        self._job: Run | None = Run(self._learn_goal())
        self._job_can_wait = self._polls_errors = True
        self._servo_error = ''
        self._operator_move = False
        self._waiter: Callable[[Answer], None] | None = None
        self._taken_over, self._now, self._rivals_due = False, 0.0, 0.0

    def status(self) -> GateStatus:
        parked = not self.gate.joints.stale(self._now) and bool(self._moves.parked.all())
        flags = {'taken_over': self._taken_over, 'operator_move': self._operator_move}
        return self.gate.status().model_copy(
            update=flags | {'parked': parked, 'hardware': self._rig.hardware}
        )

    def sense(self, now: float) -> tuple[Reading | None, Reading | None]:
        """The followers' and the leaders' new readings, if they can be believed."""
        self._now = now
        if reading := self._followers.read():
            self.gate.measure(reading.positions, reading.at, reading.efforts)
        if self.gate.joints.stale(now + 0.02):
            self.gate.joints.hint = self._followers.why_silent(now)
        believed = reading if reading and reading.at == self.gate.joints.at else None
        return believed, self._leaders.read() if self._leaders else None

    def tick(self, now: float) -> None:
        gate = self.gate
        if gate.state == 'teleop' and self._leaders and (stale := self._leaders.stale(now)):
            gate.fail(stale)
        if gate.is_owned and now >= self._rivals_due:
            self._rivals_due = now + _RIVAL_CHECK_PERIOD
            if rival := self.rival():
                gate.fail(rival)
        if (relief := gate.watch(now)) is not None:
            self._followers.send(relief, now)
        if self._polls_errors or self._job is None:
            self._poll_errors(now)
        self._run_job(now)

    def submit(self, target: Target, now: float) -> Array | None:
        """What `send` must be given for a target from another node, if anything."""
        return self.gate.submit(target, now) if self.gate.state != 'parking' else None

    def send(self, command: Array, now: float) -> None:
        if not self._shadow:
            self._followers.send(command, now)

    def rival(self) -> str:
        topic = '' if self._shadow else self._followers.rival()
        return topic and (
            f'Something else already commands these arms, on {topic}: another `arms`, or a script. '
            'Stop it first.'
        )

    def acquire(self, reply: Callable[[Answer], None]) -> None:
        """Wake the arms if need be, then `reply` with the epoch, or with why not."""
        if self._waiter:
            self._answer(False, 'A newer request took its place.')
        elif refusal := self._unmeasured() or self._busy() or self._unready():
            reply((False, refusal))
            return
        else:
            self._start(self._grant())
        self._waiter = reply

    def release(self) -> None:
        if self.gate.state == 'running':
            self.gate.release()

    def stop(self) -> None:
        self.gate.stop()
        self._end_job()

    def resume(self) -> None:
        self.gate.resume()

    def home(self) -> Answer:
        return self._move(self._moves.home(), 'Going to the start pose.')

    def park(self) -> Answer:
        """A servo in error may still hold, and must then get down before it is rebooted."""
        is_limping = self.gate.latched and self.gate.reason == self._servo_error
        if is_limping:
            self.gate.resume()
        answer = self._move(self._moves.park(self._leaders, prepare=not is_limping), 'Parking.')
        self._polls_errors &= not (is_limping and answer[0])
        return answer

    def relax(self) -> Answer:
        if refusal := self._in_shadow() or self._busy() or self.gate.joints.stale(self._now):
            return False, refusal
        if not self._moves.parked.all():
            return False, 'The arms would fall. Call `park` first.'
        return self._move(self._moves.relax(), 'Turning torque off.')

    def reboot(self) -> Answer:
        """Only the servos that have an error."""
        if refusal := self._in_shadow() or self._busy():
            return False, refusal
        self.gate.resume()
        self.gate.release(
            'Rebooting the servos in error. Their joints are limp until the next move.'
        )
        self._start(self._reboot())
        self._polls_errors = False
        return True, self.gate.reason

    def take_over(self) -> Answer:
        if self._leaders is None:
            return False, 'This rig has no leaders. Add them to its file.'
        if self._taken_over:
            return False, 'The operator has the arms already.'
        if refusal := self._unmeasured() or self._leaders.stale(self._now):
            return False, refusal
        answer = self._move(self._moves.take_over(self._leaders), 'The leaders are coming.')
        if answer[0]:
            self._taken_over, self._operator_move = True, False
        return answer

    def hand_back(self) -> Answer:
        if not self._taken_over:
            return False, 'The operator does not have the arms.'
        self.gate.release()
        self._end_job()
        return True, 'The followers hold. Put the leaders down gently.'

    def _move(self, move: Procedure[None], message: str) -> Answer:
        """An operator's move takes the arms from whoever has them."""
        if refusal := self._in_shadow() or self._unready():
            return False, refusal
        self.gate.release(message)
        self._end_job()
        self._start(move)
        self._operator_move = True
        return True, message

    def _unready(self) -> str:
        return self.rival() or (
            '' if self.gate.is_owned else self.gate.obstacle(self._now, 'parking')
        )

    def _busy(self) -> str:
        if self.gate.is_owned or self._taken_over or (self._job and not self._job_can_wait):
            return f'Another source owns the arms. Stop it first. {self.gate.reason}'.strip()
        return ''

    def _in_shadow(self) -> str:
        return 'Nothing moves in shadow mode.' if self._shadow else ''

    def _unmeasured(self) -> str:
        if self._rig.lacks and not self._shadow:
            return f'The rig file lacks {self._rig.lacks[0]}. Run `hivla calibrate`.'
        return ''

    def _grant(self) -> Procedure[None]:
        try:
            if not self._shadow:
                yield from self._moves.wake()
            self._answer(True, (yield from self._moves.acquire('running')))
        except HivlaError as error:
            # A refusal before any motion needs no `resume`.
            if self.gate.is_owned:
                raise
            self._answer(False, str(error))

    def _learn_goal(self) -> Procedure[None]:
        """After a restart, the servos may still be holding a pose and a grip."""
        while self.gate.joints.stale((yield)):
            pass
        goal = yield from self._followers.goal_in_force()
        if goal is not None:
            self.gate.adopt(goal)

    def _reboot(self) -> Procedure[None]:
        yield from self._followers.reboot_failed()
        if self._leaders and not self._leaders.stale(self._now):
            yield from self._leaders.motors.reboot_failed()
        self._errors = Run(self._followers.watch_for_errors())
        self.gate.release('rebooted')

    def _start(self, job: Procedure[None]) -> None:
        self._job, self._job_can_wait, self._polls_errors = Run(job), False, True

    def _run_job(self, now: float) -> None:
        # Learning the goal writes nothing, so a gate that starts latched does it too.
        if self._job and (self._job_can_wait or not self.gate.latched):
            try:
                self._job.step(now)
            except HivlaError as error:
                self.gate.fail(str(error))
                self._end_job()
        if self.gate.latched and not self._job_can_wait:
            self._end_job()
        elif self._job and self._job.done:
            self._job, self._operator_move = None, False

    def _end_job(self) -> None:
        self._job, self._taken_over, self._operator_move = None, False, False
        self._answer(False, self.gate.reason)

    def _answer(self, granted: bool, text: str) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter:
            waiter((granted, text))

    def _poll_errors(self, now: float) -> None:
        try:
            self._errors.step(now)
        except HivlaError as error:
            self._servo_error = str(error)
            if self.gate.reason != self._servo_error:
                self.gate.fail(self._servo_error)
            self._errors = Run(self._followers.watch_for_errors())
