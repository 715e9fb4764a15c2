"""`hivla park`."""

import argparse
import contextlib

from hivla_ros.cli.options import settings_from
from hivla_ros.cli.report import Report
from hivla_ros.contract.errors import BadInputError
from hivla_ros.nodes.arm_session import arms_alone, carry_out
from hivla_ros.nodes.session import joined_graph, runs_already
from hivla_ros.rig.files import load_rig


def run(args: argparse.Namespace) -> Report:
    settings = settings_from(args)
    rig, has_graph = load_rig(settings.rig), runs_already()
    # Whoever is told that the arms are parked will stop the drivers, so it must be the real arms.
    if not (has_graph or rig.hardware):
        raise BadInputError('No graph is running. Name the real rig to park, with --rig.')
    graph: contextlib.AbstractContextManager = joined_graph() if has_graph else arms_alone(settings)
    with graph as client:
        if rig.hardware and not client.gate.hardware:
            raise BadInputError('A twin runs in this ROS domain, and not that rig. End it first.')
        carry_out(client, 'park')
        if args.relax:
            carry_out(client, 'relax')
    values = {'parked': True, 'torque': not args.relax, 'hardware': client.gate.hardware}
    text = 'Parked. The drivers may be stopped.' if client.gate.hardware else 'The twin is parked.'
    return Report(values, text + ' Torque is off.' * args.relax)
