"""`hivla park`."""

import argparse
import contextlib

from hivla_ros.cli.options import settings_from
from hivla_ros.cli.report import Report
from hivla_ros.nodes.arm_session import arms_alone, carry_out
from hivla_ros.nodes.session import joined_graph, runs_already


def run(args: argparse.Namespace) -> Report:
    settings = settings_from(args)
    graph: contextlib.AbstractContextManager = (
        joined_graph() if runs_already() else arms_alone(settings)
    )
    with graph as client:
        carry_out(client, 'park')
        if args.relax:
            carry_out(client, 'relax')
    text = f'Parked, with torque {"off" if args.relax else "on"}. The drivers may be stopped.'
    return Report({'parked': True, 'torque': not args.relax}, text)
