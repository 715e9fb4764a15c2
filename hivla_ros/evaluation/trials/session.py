"""Leads an operator through blind trials. Nothing that it says or does depends on the variant."""

import contextlib
import logging
import random
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

import numpy as np

from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.writing import replace_file
from hivla_ros.dashboard.canvas import Canvas
from hivla_ros.data.recording import jpeg
from hivla_ros.evaluation.blame import blame_fault
from hivla_ros.evaluation.episodes import Played
from hivla_ros.evaluation.reel import Shot
from hivla_ros.evaluation.report.writing import data_url, render
from hivla_ros.evaluation.sweeps.fingerprint import difference, file_digests
from hivla_ros.evaluation.sweeps.folder import Episode, video_path
from hivla_ros.evaluation.sweeps.plan import Plan
from hivla_ros.evaluation.trials.ledger import Ledger, Trial
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.tasks import Task

_MARGIN = 1.25
"""Each change of variant is made to last this much longer than the slowest has."""
_POLL, _QUALITY, _TILE = 0.05, 85, (640, 480)


class Station(Protocol):
    def hold(self, seconds: float) -> None: ...

    def new_fault(self) -> str:
        """The gate's fault, unless it has been returned before."""

    def home(self, must_stop: Callable[[], bool]) -> str:
        """Returns why the arms did not reach the start pose, if they did not."""

    def play(self, seed: int, task: Task, must_stop: Callable[[], bool]) -> Played: ...


class Operator(Protocol):
    def say(self, text: str) -> None: ...

    def ask(self, question: str, words: Sequence[str], wait: Callable[[], None]) -> str:
        """One of `words`, given after the question. Raises KeyboardInterrupt if they leave."""

    def watching(self) -> AbstractContextManager[Callable[[], bool]]:
        """Tells whether they have asked for a stop. Raises KeyboardInterrupt if they have left."""


class Session:
    def __init__(
        self,
        plan: Plan,
        folder: Path,
        operator: Operator,
        open_station: Callable[[Settings, Path], AbstractContextManager[Station]],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._plan, self._folder, self._operator = plan, folder, operator
        self._open_station, self._clock = open_station, clock
        self.ledger = Ledger(folder, plan)
        self._slowest = self._change_began = 0.0
        self._digests = {variant.name: file_digests(variant) for variant in plan.variants}

    def run(self) -> None:
        ledger = self.ledger
        with _silenced():
            for trial in ledger.trials:
                if ledger.run_of(trial) and ledger.verdict_on(trial) is None:
                    self._operator.say(f'{self._title(trial)}\nIt has run, and has no verdict.')
                    self._take_verdict(trial, lambda: time.sleep(_POLL))
            if waiting := [trial for trial in ledger.trials if ledger.verdict_on(trial) is None]:
                self._rehearse()
            for trial in waiting:
                while ledger.verdict_on(trial) is None:
                    with self._sealed_errors():
                        self._run_trial(trial)
        self._review()
        self._unseal_videos()

    def _unseal_videos(self) -> None:
        """Their names and their captions tell the variants apart."""
        for episode in self.ledger.episodes():
            if (sealed := video_path(self.ledger.sealed, self._plan, episode)).exists():
                (shown := video_path(self._folder, self._plan, episode)).parent.mkdir(exist_ok=True)
                sealed.replace(shown)

    def _rehearse(self) -> None:
        """Finds a variant that cannot start while it may still be named, and times the slowest."""
        self._operator.say('Starting each variant once. Nothing moves.')
        for variant in self._plan.variants:
            began = self._clock()
            try:
                with self._open_station(variant.settings, self._new_logs()):
                    pass
            except HivlaError as error:
                raise type(error)(f'The variant {variant.name!r}: {error}') from None
            self._slowest = max(self._slowest, self._clock() - began)
        self._begin_change()

    def _run_trial(self, trial: Trial) -> None:
        """The graph starts anew for every trial, or a restart would betray a change of variant."""
        operator, seed = self._operator, trial.case.seed
        settings = trial.variant.settings.model_copy(update={'seed': seed})
        with self._open_station(settings, self._new_logs()) as station:
            if change := difference(self._digests[trial.variant.name], file_digests(trial.variant)):
                raise HivlaError(f'Since the trials began, {change}. Put that back to go on.')
            taken = self._clock() - self._change_began
            station.hold(max(0.0, _MARGIN * self._slowest - taken))
            self._slowest = max(self._slowest, taken)
            operator.say(f'\n{self._title(trial)}')
            self._go_home(station)
            question = f'Set the table to layout {seed}, stand clear, and type go.'
            self._confirm(station, question, 'go')
            with operator.watching() as must_stop:
                self.ledger.add(trial, 'go')
                played = station.play(seed, self._plan.task(trial.variant, trial.case), must_stop)
            episode = self._keep(trial, played)
            if (fault := episode.trace.fault) and blame_fault(fault).cause == 'rig':
                operator.say(f'The rig had a fault. {fault}')
            self._take_verdict(trial, lambda: station.hold(_POLL))
            self._begin_change()
        # Only now, since nothing would undo a `resume` in the seconds that filming takes.
        began = self._clock()
        if self.ledger.verdict_on(trial) is False and (
            video := played.reel.film(played.tracer.events)
        ):
            replace_file(video_path(self.ledger.sealed, self._plan, episode), video)
        self._change_began += self._clock() - began

    def _begin_change(self) -> None:
        self._operator.say('Wait. The arms hold.')
        self._change_began = self._clock()

    def _confirm(self, station: Station, question: str, word: str) -> None:
        """A move clears the gate's fault, so a word that was typed without knowing it is void."""
        while True:
            self._operator.ask(f'The arms hold. {question}', [word], lambda: station.hold(_POLL))
            if not (fault := station.new_fault()):
                return
            self._operator.say(f'Nothing has moved, since the rig has a fault. {fault}')

    def _go_home(self, station: Station) -> None:
        question = 'Empty the grippers, stand clear, and type home to go to the start pose.'
        while True:
            self._confirm(station, question, 'home')
            with self._operator.watching() as must_stop:
                problem = station.home(must_stop)
            if not problem:
                return
            self._operator.say(problem)

    def _keep(self, trial: Trial, played: Played) -> Episode:
        cameras = list(load_rig(trial.variant.settings.rig).cameras)
        for index, still in enumerate(played.reel.stills):
            replace_file(self._still(trial, index), _side_by_side(still, cameras))
        episode = Episode(
            variant=trial.variant.name,
            suite=trial.case.suite,
            result=played.result,
            trace=played.tracer.trace,
        )
        self.ledger.add(trial, 'run', episode=episode)
        return episode

    def _take_verdict(self, trial: Trial, wait: Callable[[], None]) -> None:
        question = 'The arms hold. Was the task done? Type yes, no, or void to run it again.'
        self.ledger.add(
            trial, 'verdict', word=self._operator.ask(question, ['yes', 'no', 'void'], wait)
        )

    def _review(self) -> None:
        """It comes last, since the commands' words could tell one planner from another."""
        ledger, items = self.ledger, []
        for trial in ledger.trials:
            episode, answered = ledger.run_of(trial), ledger.reviews_of(trial)
            for index, tried in enumerate(episode.trace.commands if episode else ()):
                if index not in answered and self._still(trial, index).exists():
                    items.append((trial, index, tried.command))
        if not items:
            return
        random.SystemRandom().shuffle(items)
        shown = [
            (number, command, data_url(self._still(trial, index), 'image/jpeg'))
            for number, (trial, index, command) in enumerate(items, 1)
        ]
        replace_file(page := self._folder / 'review.html', render('review.html', items=shown))
        self._operator.say(f'\nThe trials are over. Open {page}, or load it again, for the review.')
        for number, (trial, index, command) in enumerate(items, 1):
            question = (
                f'Picture {number} of {len(items)}: had "{command}" been carried out? '
                'Type yes, no or unsure.'
            )
            word = self._operator.ask(question, ['yes', 'no', 'unsure'], lambda: time.sleep(_POLL))
            ledger.add(trial, 'review', command=index, word=word)

    def _title(self, trial: Trial) -> str:
        task = self._plan.task(trial.variant, trial.case).text
        return (
            f'Trial {trial.number} of {len(self.ledger.trials)}, layout {trial.case.seed}: {task}'
        )

    def _still(self, trial: Trial, index: int) -> Path:
        return self.ledger.sealed / 'stills' / f'{trial.number}-{index}.jpg'

    def _new_logs(self) -> Path:
        prefix = time.strftime('logs-%Y%m%d-%H%M%S-')
        return Path(tempfile.mkdtemp(prefix=prefix, dir=self.ledger.sealed))

    @contextlib.contextmanager
    def _sealed_errors(self) -> Iterator[None]:
        try:
            yield
        except HivlaError as error:
            replace_file(path := self.ledger.sealed / 'error.txt', f'{error}\n'.encode())
            raise HivlaError(
                f'The trial could not go on, and the arms hold. The cause may name the variant, so '
                f'have someone else read {path}.'
            ) from None


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """The nodes' messages name engines, methods and models. Their own logs keep them."""
    logging.disable()
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _side_by_side(still: Shot, cameras: Sequence[str]) -> bytes:
    (width, height), pictures = _TILE, still(cameras).values()
    sheet = Canvas(np.zeros((height * max(1, (len(pictures) + 1) // 2), 2 * width, 3), np.uint8))
    for index, picture in enumerate(pictures):
        sheet.part(index % 2 * width, index // 2 * height, width, height).picture(picture)
    return jpeg.encode(sheet.pixels, _QUALITY)
