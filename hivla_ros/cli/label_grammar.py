"""The grammar of `hivla label`."""

from pathlib import Path
from typing import Any

from hivla_ros.cli.data_grammar import add_data_job


def add_commands(commands: Any) -> None:
    label = add_data_job(
        commands, 'label', 'Write reasoning labels beside a dataset, or add to them.'
    )
    label.add_argument('--rig', help="a rig file, in place of the recording's own")
    label.add_argument(
        '--split',
        choices=['events', 'carries'],
        help='with no marks: a subtask for each pick and each placement (default), or for both',
    )
    label.add_argument(
        '--gripper-joint',
        action='append',
        default=[],
        metavar='JOINT',
        help="a gripper, if the joints' names do not say",
    )
    label.add_argument(
        '--closed-at', choices=['low', 'high'], help='what a closed gripper reads, in unknown units'
    )
    label.add_argument(
        '--redo', action='store_true', help='start afresh, unless you corrected them'
    )
    label.add_argument(
        '--review', type=Path, metavar='DIR', help='draw the labels, in a new folder'
    )

    models = label.add_argument_group('models (none by default)')
    models.add_argument('--server', metavar='URL', help='an OpenAI-compatible server, up to /v1')
    models.add_argument('--model', help="a VLM: the server's, or else a hub name or a folder")
    models.add_argument(
        '--detector',
        metavar='MODEL',
        help='for boxes in place of the VLM, such as google/owlvit-base-patch32',
    )
    models.add_argument(
        '--objects', metavar='NAMES', help='what to box, between commas (default: what tasks name)'
    )
    models.add_argument('--camera', help='the one that models are shown')

    camera = label.add_argument_group("finding a fixed camera's pose, in place of labelling")
    camera.add_argument('--calibrate', metavar='CAMERA', help='write a page to click fingertips on')
    camera.add_argument(
        '--clicks', type=Path, metavar='FILE', help='fit what that page saved, and write a rig file'
    )
    camera.add_argument('--out', type=Path, metavar='FILE', help='the new page or rig file')
