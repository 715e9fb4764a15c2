"""Hands out the episodes that a sweep still lacks, and keeps each as it comes back."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from hivla_ros.agent.notes import Notebook
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.schema import read_file
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.writing import replace_file
from hivla_ros.evaluation.sweeps.fingerprint import file_digests
from hivla_ros.evaluation.sweeps.folder import Episode, Journal, video_path
from hivla_ros.evaluation.sweeps.plan import Plan
from hivla_ros.evaluation.sweeps.player import Job
from hivla_ros.evaluation.sweeps.workers import Worker


class Runner:
    """The folder must have been claimed. Up to `videos` failures of each variant are filmed."""

    def __init__(self, plan: Plan, folder: Path, videos: int) -> None:
        self._plan, self._folder, self._videos = plan, folder, videos
        self._journal = Journal(folder / 'episodes.jsonl', Episode)
        self._queues = self._jobs_left()
        self._filmed = Counter(
            episode.variant
            for episode in self.episodes
            if video_path(folder, plan, episode).exists()
        )
        self._notes = {
            variant.name: _first_notes(variant.settings)
            for variant in plan.variants
            if variant.settings.agent.keeps_notes
        }
        for episode in self.episodes:
            self._keep_notes(episode)
        self._lanes: dict[Worker, str] = {}
        self._calls: dict[Future[Any], tuple[Worker, Path | None]] = {}

    @property
    def episodes(self) -> list[Episode]:
        return self._journal.entries

    @property
    def left(self) -> int:
        return len(self._plan.cases) * len(self._plan.variants) - len(self.episodes)

    def run(self, workers: Sequence[Worker], tell: Callable[[Episode], None]) -> None:
        # A worker that the cluster has no room for is never ready, and so holds no episode up.
        self._calls = {worker('ready'): (worker, None) for worker in workers}
        while self.left or any(video for _, video in self._calls.values()):
            done, _ = wait(self._calls, return_when=FIRST_COMPLETED)
            replies = [(future, future.exception() or future.result()) for future in done]
            # All that has finished is kept before any error is raised, or any video is made.
            for _, reply in replies:
                if isinstance(reply, Episode):
                    self._journal.add(reply)
                    self._keep_notes(reply)
                    tell(reply)
            for future, reply in replies:
                self._go_on(*self._calls.pop(future), reply)

    def _go_on(self, worker: Worker, video: Path | None, reply: Any) -> None:
        if isinstance(reply, HivlaError) and len(self._plan.variants) > 1:
            raise type(reply)(f'The variant {self._lanes[worker]!r}: {reply}')
        if isinstance(reply, BaseException):
            raise reply
        if video and reply:
            replace_file(video, reply)
        has_failed = isinstance(reply, Episode) and not reply.result.success
        if has_failed and self._filmed[reply.variant] < self._videos:
            self._filmed[reply.variant] += 1
            self._calls[worker('film')] = worker, video_path(self._folder, self._plan, reply)
        elif job := self._next_for(worker):
            self._calls[worker('play', job)] = worker, None

    def _next_for(self, worker: Worker) -> Job | None:
        """Loading a variant's models is slow, so a worker keeps to one while it lasts."""
        name = self._lanes.pop(worker, '')
        if not self._queues.get(name):
            busy = Counter(self._lanes.values())
            # With notes, each episode builds on the last, so one worker runs them all in order.
            unfinished = [
                name
                for name, queue in self._queues.items()
                if queue and not (name in self._notes and busy[name])
            ]
            if not unfinished:
                return None
            name = min(unfinished, key=lambda name: busy[name])
        self._lanes[worker] = name
        return replace(self._queues[name].popleft(), notes=self._notes.get(name, ''))

    def _keep_notes(self, episode: Episode) -> None:
        if episode.notes:
            self._notes[episode.variant] = episode.notes

    def _jobs_left(self) -> dict[str, deque[Job]]:
        plan, queues = self._plan, {}
        done = {(episode.variant, episode.case): episode for episode in self.episodes}
        for variant in plan.variants:
            digests, queues[variant.name] = file_digests(variant), deque[Job]()
            for case in plan.cases:
                task, episode = plan.task(variant, case), done.get((variant.name, case))
                if episode is None:
                    queues[variant.name].append(Job(variant, case, task, digests))
                elif (episode.result.task, episode.result.goal) != (task.text, task.goal):
                    raise BadInputError(
                        f'{self._folder} was begun with other tasks: seed {case.seed} was '
                        f'{episode.result.task!r}. Name a new folder.'
                    )
        if sum(map(len, queues.values())) != self.left:
            raise BadInputError(
                f'{self._folder} holds an episode twice, or one of another sweep. '
                'Restore episodes.jsonl, or name a new folder.'
            )
        return queues


def _first_notes(settings: Settings) -> str:
    if settings.agent.notes == 'on':
        return ''
    Notebook(settings).read()  # It refuses a bad file by the name that the user gave it.
    path = Path(settings.agent.notes).expanduser()
    return yaml.safe_dump(read_file(path)) if path.exists() else ''
