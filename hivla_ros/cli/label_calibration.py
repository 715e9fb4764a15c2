"""`hivla label --calibrate` and `--clicks`."""

import argparse
from collections.abc import Sequence

from hivla_ros.cli.report import Report
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import read_file, validate
from hivla_ros.data.episode import Episode
from hivla_ros.learning.labelling.camera_fit import Clicks, fit_camera
from hivla_ros.learning.labelling.click_page import click_page
from hivla_ros.rig.files import load_rig, rig_text


def calibrate(args: argparse.Namespace, episodes: Sequence[Episode]) -> Report:
    if not (args.calibrate or args.clicks):
        raise BadInputError('Labels go beside the data. Leave out --out, which is for --calibrate.')
    if not args.out or args.out.exists() or not args.out.absolute().parent.is_dir():
        raise BadInputError('Name a new file with --out, in a folder that exists.')
    if not (rig := load_rig(args.rig) if args.rig else episodes[0].rig):
        raise BadInputError(f'{args.data} does not say what its arms are. Give --rig.')
    if not args.clicks:
        args.out.write_text(click_page(episodes, rig, args.calibrate), 'utf-8')
        text = (
            f'Open {args.out} in a browser, click the fingertips and save. Then run this again '
            'with --clicks clicks.json --out NEW_RIG.yaml'
        )
        return Report({'page': str(args.out)}, text)
    clicks = validate(Clicks, read_file(args.clicks), str(args.clicks))
    if args.calibrate not in (None, clicks.camera):
        raise BadInputError(
            f'{args.clicks} is of {clicks.camera!r:.60}. Give those of {args.calibrate}.'
        )
    fit = fit_camera(episodes, rig, clicks)
    args.out.write_text(rig_text(fit.rig), 'utf-8')
    used = len(clicks.clicks) - len(fit.strays)
    values = {'out': str(args.out), 'camera': clicks.camera, 'error_pixels': round(fit.error, 2)}
    text = (
        f'{used} of {len(clicks.clicks)} clicks fit, to {fit.error:.1f} pixels. Saved {args.out}. '
        f'Next: hivla label {args.data} --rig {args.out} --review review'
    )
    return Report(values | {'clicks': used, 'strays': len(fit.strays)}, text)
