"""Runs jobs on all cores. Threads suffice, as the codecs work outside the interpreter lock."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.episode import Episode
from hivla_ros.data.pictures import Picture, require_whole

log = logging.getLogger(__name__)
Job = TypeVar('Job')
Result = TypeVar('Result')
_REPORT_SECONDS = 2.0


def cores() -> int:
    return len(os.sched_getaffinity(0))


def count_pictures(episodes: Sequence[Episode]) -> int:
    return sum(len(episode) * len(episode.cameras) for episode in episodes)


class Workers:
    """Jobs take their pictures from `pictures`, which counts progress and ends them on failure."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        self._total, self._done = max(1, count_pictures(episodes)), 0
        self._stopping = threading.Event()

    def pictures(self, episode: Episode, camera: str) -> Iterator[Picture]:
        width, height = episode.cameras[camera]
        count = 0
        for count, picture in enumerate(episode.pictures(camera), 1):
            if self._stopping.is_set():
                raise CancelledError
            try:
                require_whole(picture, width, height)
            except ValueError as error:
                raise BadInputError(
                    f'Picture {count - 1} of {camera} in {episode.name} {error}. '
                    'Restore the episode, or leave it out with --skip.'
                ) from None
            self._done += 1
            yield picture
        if count != len(episode):
            raise BadInputError(
                f'{episode.name} has {count} pictures from {camera} for {len(episode)} rows. '
                'Restore the episode, or leave it out with --skip.'
            )

    def map(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
        started, pool = time.monotonic(), ThreadPoolExecutor(cores())
        try:
            futures = [pool.submit(work, job) for job in jobs]
            pending = set(futures)
            while pending:
                finished, pending = wait(pending, _REPORT_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                if pending and self._done:
                    left = (time.monotonic() - started) * (self._total / self._done - 1)
                    share = 100 * self._done // self._total
                    log.info('%d%% of %d pictures, %.0f s left', share, self._total, left)
            return [future.result() for future in futures]
        except BaseException:
            self._stopping.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
