"""`hivla check`."""

import argparse
import contextlib
import shlex
import shutil
import textwrap

from hivla_ros.cli.options import settings_from
from hivla_ros.cli.report import Report
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.findings import Finding
from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation import preflight
from hivla_ros.rig.description import Rig
from hivla_ros.rig.files import load_rig


def run(args: argparse.Namespace) -> Report:
    settings = settings_from(args)
    rig = load_rig(settings.rig)
    findings = preflight.check_rig(rig, shlex.quote(settings.rig), settings)
    findings += preflight.check_scene(settings, rig)
    findings += (
        preflight.check_policy(settings, rig, None) if args.offline else _live(settings, rig)
    )
    problems = [
        f'{f.subject}: {f.found.rstrip(".")}. {f.remedy}'.strip()
        for f in findings
        if f.level == 'problem'
    ]
    values = {
        'joints': rig.joints,
        'cameras': list(rig.cameras),
        'problems': problems,
        'findings': [finding._asdict() for finding in findings],
    }
    ending = f'{len(problems)} to mend.' if problems else 'All is in order.'
    return Report(values, f'{_table(findings)}\n{ending}', 1 if problems else 0)


def _live(settings: Settings, rig: Rig) -> list[Finding]:
    from hivla_ros.nodes import middleware, survey
    from hivla_ros.nodes.client import Client
    from hivla_ros.nodes.session import runs_already

    findings = [preflight.check_priority(), *middleware.findings()]
    pose, has_graph = None, runs_already()
    with contextlib.closing(Client()) as client:
        try:
            if rig.hardware:
                found, pose = survey.survey_arms(client, rig, has_graph)
                findings += found
        except HivlaError as error:
            findings.append(Finding('problem', 'arm drivers', str(error)))
        for name, camera in rig.cameras.items():
            findings += (
                survey.survey_camera(client, name, camera, has_graph) if camera.is_real else []
            )
    # Parked arms rise to the start pose before a policy gets them.
    pose = rig.start_pose if pose is None or rig.parked(pose).any() else pose
    findings += preflight.check_policy(settings, rig, pose)
    return findings + preflight.check_vlms(settings, rig)


def _table(findings: list[Finding]) -> str:
    left, lines = max(len(finding.subject) for finding in findings), []
    for level, subject, found, remedy in findings:
        start = f'{level.upper() if level == "problem" else level:8} {subject:{left}}  '
        width, indent = (
            max(shutil.get_terminal_size((120, 0)).columns, len(start) + 30),
            ' ' * len(start),
        )
        lines += textwrap.wrap(found, width, initial_indent=start, subsequent_indent=indent)
        lines += textwrap.wrap(
            remedy, width, initial_indent=f'{indent}-> ', subsequent_indent=f'{indent}   '
        )
    return '\n'.join(lines)
