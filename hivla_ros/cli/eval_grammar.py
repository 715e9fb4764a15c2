"""The grammar of `hivla eval`."""

from typing import Any

from hivla_ros.cli.grammar import add_command, whole, with_rig


def add_commands(commands: Any) -> None:
    evaluate = with_rig(
        add_command(commands, 'eval', 'Measure success rates on the twin.'), seed=False
    )
    evaluate.add_argument(
        '--suite', required=True, choices=['short', 'long', 'reasoning', 'impossible']
    )
    evaluate.add_argument('--agent', default='best', choices=['best', 'naive', 'flat', 'oracle'])
    evaluate.add_argument('--episodes', type=whole(1, 100_000), default=20)
    evaluate.add_argument('--first-seed', type=whole(0, 9_900_000), default=0)
    evaluate.add_argument(
        '--wordings', default='trained', choices=['trained', 'validation', 'unseen']
    )
    evaluate.add_argument('--disturb', choices=['knock', 'blank-images', 'swapped-command'])
    evaluate.add_argument(
        '--delay', type=whole(0, 2000), default=0, metavar='MS', help='added to each inference'
    )
    evaluate.add_argument(
        '--graph', action='store_true', help='through the ROS graph, in real time'
    )
