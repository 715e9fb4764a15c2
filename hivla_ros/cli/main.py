"""The `hivla` command. Each subcommand's module is imported only when it runs."""

import importlib
import io
import json
import logging
import signal
import sys
from collections.abc import Sequence

from hivla_ros.cli.arguments import build_parser
from hivla_ros.cli.report import Report
from hivla_ros.contract.errors import HivlaError


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors='backslashreplace')
    set_up_process()
    try:
        args = build_parser().parse_args(words)
        report: Report = importlib.import_module(f'hivla_ros.cli.{args.command}').run(args)
    except HivlaError as error:
        report = _failure(str(error), error.exit_status)
    except OSError as error:
        report = _failure(f'{error}. Check the path, its permissions and the free space.', 2)
    except ModuleNotFoundError as error:
        remedy = 'Run `make setup`, or install with pip and the extra `demo`.'
        report = _failure(f'This needs the package {error.name}. {remedy}', 2)
    except MemoryError:
        report = _failure('Memory ran out. Give a smaller input, or free some memory.', 1)
    except KeyboardInterrupt:
        report = _failure('Interrupted.', 1)
        report.values['outcome'] = 'stopped'
    if '--json' in words:
        print(json.dumps(report.values))
    elif report.text:
        print(report.text)
    return report.status


def set_up_process() -> None:
    """Our messages show plainly, and each way of being asked to end acts as Ctrl-C does."""
    logging.basicConfig(format='%(message)s')
    logging.getLogger('hivla_ros').setLevel(logging.INFO)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As `nohup` leaves it.
        signal.signal(signal.SIGHUP, signal.default_int_handler)


def _failure(message: str, status: int) -> Report:
    print(f'hivla: {message}', file=sys.stderr)
    return Report({'error': message}, '', status)
