"""`hivla serve`."""

import argparse
import contextlib
import ipaddress
import logging

from hivla_ros.cli.options import settings_from
from hivla_ros.cli.report import Report
from hivla_ros.contract.errors import BadInputError
from hivla_ros.policy.opening import describe_policy, open_policy
from hivla_ros.policy.openpi.server import Service, listen
from hivla_ros.policy.openpi.wire import KEY_VARIABLE
from hivla_ros.rig.files import load_rig

log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> Report:
    # Nothing moves here. The offer tells a client if the policy knows only the twin.
    settings = settings_from(args).model_copy(update={'shadow': True})
    rig = load_rig(settings.rig)
    service = Service(open_policy(settings, rig), describe_policy(settings, rig), rig, args.gripper)
    # Otherwise each stray connection would print a traceback.
    logging.getLogger('websockets').setLevel(logging.CRITICAL)
    try:
        server = listen(service, args.host, args.port)
    except OSError as error:
        raise BadInputError(
            f'Cannot listen on {args.host}:{args.port}: {error}. Choose another --host or --port.'
        ) from None
    host, port = server.socket.getsockname()[:2]
    if not ipaddress.ip_address(host).is_loopback:
        log.warning(
            'Other machines can connect, unencrypted. A key in %s limits who.', KEY_VARIABLE
        )
    url = f'ws://{host}:{port}'
    with server, contextlib.suppress(KeyboardInterrupt):
        print(f'Serving on {url}, with gripper units {args.gripper}. Ctrl-C ends.', flush=True)
        server.serve_forever()
    return Report({'url': url, 'requests': service.requests}, f'{service.requests} requests.')
