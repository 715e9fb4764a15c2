"""Starts our scripts in LeRobot's Python, whose versions may clash with the robot's."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import hivla_ros
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings.foreign import ForeignSettings

REQUIREMENTS = "'lerobot[dataset,diffusion,remote,smolvla]==0.7.1' onnx onnxscript"
_OURS_ONLY = ('PYTHONPATH', 'PYTHONHOME', 'LD_LIBRARY_PATH', '_ROS_WHEELS_BOOTSTRAP_COMPLETE')


def find_python(settings: ForeignSettings) -> Path:
    python = Path(settings.lerobot_python).expanduser().absolute()
    if not python.is_file():
        raise BadInputError(
            f'This needs LeRobot, and there is no {python}. Set foreign.lerobot_python to a '
            f'Python that has it, or make one: python3.12 -m venv {python.parent.parent} && '
            f'{python} -m pip install {REQUIREMENTS}'
        )
    return python


@contextlib.contextmanager
def start(python: Path, module: str, job: dict[str, Any]) -> Iterator[tuple[Any, Path]]:
    """The process, and the file that holds its job and then its result."""
    with tempfile.TemporaryDirectory(prefix='hivla-') as scratch:
        folder = Path(scratch)
        # A link, so that it sees our package but none of those installed beside it.
        (folder / 'hivla_ros').symlink_to(Path(hivla_ros.__file__).parent)
        (folder / 'job.json').write_text(json.dumps(job))
        with (
            (folder / 'log').open('w') as log,
            subprocess.Popen(
                [python, '-B', '-m', module, folder / 'job.json'],
                cwd=folder,
                env={key: value for key, value in os.environ.items() if key not in _OURS_ONLY},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            ) as process,
        ):
            try:
                yield process, folder / 'job.json'
            except (subprocess.CalledProcessError, BrokenPipeError):
                raise _failure(python, (folder / 'log').read_text(errors='replace')) from None
            finally:
                process.kill()


def run(python: Path, module: str, job: dict[str, Any]) -> dict[str, Any]:
    with start(python, module, job) as (process, result):
        process.communicate()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, module)
        return dict(json.loads(result.read_text()))


def _failure(python: Path, log: str) -> BadInputError:
    # The exception's own lines are those after the last traceback's indented ones.
    lines = log.rsplit('Traceback (most recent call last):', 1)[-1].splitlines()
    first = next((i for i, line in enumerate(lines) if line[:1].strip()), 0)
    cause = ' '.join(''.join(filter(str.isprintable, ' '.join(lines[first:]))).split())[:400]
    return BadInputError(
        f'LeRobot failed: {cause or "it was killed, perhaps for want of memory"}. Check that the '
        f'checkpoint is whole, and that {python} has {REQUIREMENTS}.'
    )
