"""Runs one node in this process: `python -m hivla_ros.nodes NAME [--ros-args ...]`."""

import gc
import importlib
import logging
import os
import signal
import sys

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from hivla_ros.contract.errors import HivlaError
from hivla_ros.nodes.graph import NODES, Budget, kind_of
from hivla_ros.nodes.restarts import end_with_parent


def take_priority(budget: Budget) -> None:
    """Before the middleware starts, so that its threads inherit it."""
    os.nice(budget.niceness)
    if budget.real_time_priority:
        try:
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(budget.real_time_priority))
        except PermissionError:
            print('WARNING Real-time priority is not permitted, so ticks may be late under load. '
                  'Raise rtprio in /etc/security/limits.conf.', file=sys.stderr)  # fmt: skip


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else ''
    kind = kind_of(name)
    if kind not in NODES:
        sys.exit(f'Name one node: {", ".join(NODES)}.')
    logging.basicConfig(format='%(levelname)s %(message)s')
    logging.getLogger('hivla_ros').setLevel(logging.INFO)
    end_with_parent()
    gc.disable()  # Collecting during the big imports would cost a second.
    node_type = getattr(importlib.import_module(f'hivla_ros.nodes.{kind}'), f'{kind.title()}Node')
    take_priority(NODES[kind])
    signals = (signal.SIGINT, signal.SIGTERM)
    status, node = 0, None
    try:
        for number in signals:
            signal.signal(number, signal.default_int_handler)
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node, executor = node_type(name), SingleThreadedExecutor()
        executor.add_node(node)
        # Collections then skip all that start-up made, and take microseconds.
        gc.freeze()
        gc.enable()
        print('READY', file=sys.stderr)
        while True:
            node.spin_once(executor)
    except KeyboardInterrupt:
        pass
    except HivlaError as error:
        print('ERROR', ' '.join(str(error).split()), file=sys.stderr)
        status = error.exit_status
    for number in signals:
        signal.signal(number, signal.SIG_IGN)
    if node is not None:
        node.close()
        node.destroy_node()  # So that its peers learn at once that it has gone.
    rclpy.try_shutdown()
    # A model may be in mid-call on another thread, and there is nothing in it worth waiting for.
    os._exit(status)


if __name__ == '__main__':
    main()
