"""`python -m hivla_ros.cli.supervise JOB FOLDER NAMESPACE [ROS ARGUMENTS]`, for the launch files.

It runs the graph that `launch_plan` has checked, and starts its nodes again as `hivla run` does.
"""

import contextlib
import logging
import sys
from pathlib import Path
from typing import cast

from hivla_ros.cli.main import set_up_process
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.dashboard.controls import Job
from hivla_ros.nodes.restarts import end_with_parent

SETTINGS_FILE = 'settings.json'


def main() -> None:
    set_up_process()
    end_with_parent()
    job, folder, namespace, *ros_arguments = sys.argv[1:]
    settings = Settings.model_validate_json(Path(folder, SETTINGS_FILE).read_bytes())
    with contextlib.suppress(KeyboardInterrupt):
        from hivla_ros.nodes.session import keep_running

        try:
            keep_running(settings, Path(folder), cast(Job, job), namespace, ros_arguments)
        except HivlaError as error:
            logging.error('%s', error)
            sys.exit(error.exit_status)


if __name__ == '__main__':
    main()
