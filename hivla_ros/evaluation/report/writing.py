"""Writes the report's files. In each, what users and models wrote stays text."""

import base64
import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2

from hivla_ros.contract.writing import replace_file
from hivla_ros.dashboard.view import plain
from hivla_ros.evaluation.blame import CAUSES, IN_TIME
from hivla_ros.evaluation.report.figures import Figures
from hivla_ros.evaluation.sweeps.folder import Episode, video_path
from hivla_ros.evaluation.sweeps.plan import Plan

MAX_EMBEDDED_BYTES = 64 << 20
"""Videos past this stay beside the page, which links to them."""
MAX_LISTED = 25
"""Of each variant's failures, the page lists this many and all that were filmed."""


def write_report(folder: Path, plan: Plan, episodes: Sequence[Episode], figures: Figures) -> Path:
    order = {variant.name: index for index, variant in enumerate(plan.variants)}
    last_notes = {episode.variant: episode.notes for episode in episodes if episode.notes}
    episodes = sorted(episodes, key=lambda episode: (order[episode.variant], episode.case))
    videos = [video_path(folder, plan, episode) for episode in episodes]
    rows = [
        _episode_row(episode, str(video.relative_to(folder)) if video.exists() else '')
        for episode, video in zip(episodes, videos, strict=True)
    ]
    failures = [row for row in rows if not row['success']]
    content = json.dumps(figures | {'failures': failures}, indent=1)
    replace_file(folder / 'report.json', content.encode())
    replace_file(folder / 'episodes.csv', _as_csv(rows))
    replace_file(folder / 'variants.csv', _as_csv(list(_variant_rows(figures))))
    for name, notes in last_notes.items():
        replace_file(folder / 'notes' / f'{order[name]}.yaml', notes.encode())
    listed = _listed(folder, zip(episodes, rows, strict=True))
    page = render('report.html', failures=listed, causes=CAUSES, in_time=IN_TIME, **figures)
    replace_file(folder / 'report.html', page)
    return folder / 'report.html'


def render(template: str, **values: Any) -> bytes:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template(template).render(values).encode(errors='replace')


def data_url(path: Path, kind: str) -> str:
    return f'data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}'


def _listed(folder: Path, episodes: Iterable[tuple[Episode, Figures]]) -> dict[str, list[Figures]]:
    listed: dict[str, list[Figures]] = {}
    room = MAX_EMBEDDED_BYTES
    for episode, row in episodes:
        own, source = listed.setdefault(episode.variant, []), row['video']
        if source and (size := (folder / source).stat().st_size) <= room:
            room, source = room - size, data_url(folder / source, 'video/mp4')
        if not row['success'] and (source or len(own) < MAX_LISTED):
            own.append(row | {'source': source, 'tries': episode.trace.commands})
    return listed


def _episode_row(episode: Episode, video: str) -> Figures:
    result = episode.result
    return {
        'variant': episode.variant,
        'suite': episode.suite,
        'scene': result.scene,
        'seed': result.seed,
        'task': result.task,
        'success': result.success,
        'outcome': result.outcome,
        'reason': result.reason,
        'cause': episode.cause,
        'why': episode.why,
        'seconds': result.seconds,
        'waited': episode.trace.waited,
        'commands': '; '.join(result.commands),
        'video': video,
    }


def _variant_rows(figures: Figures) -> Iterator[Figures]:
    """One for each variant, and one more for each of its suites if there are several."""
    for variant in figures['variants']:
        whole = {key: value for key, value in variant.items() if key not in ('name', 'by_suite')}
        whole['changes'] = ' '.join(f'{key}={value}' for key, value in whole['changes'].items())
        suites = variant['by_suite'] if len(figures['suites']) > 1 else {}
        for suite, values in (('all', whole), *suites.items()):
            yield {'variant': variant['name'], 'suite': suite} | dict(_cells('', values))


def _cells(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):
        value = dict(zip(['low', 'high'], value, strict=True))
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _cells(f'{name}_{key}'.lstrip('_'), inner)
    elif value is not None:
        yield name, value


def _as_csv(rows: list[Figures]) -> bytes:
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons finds no new cell inside a text.
    table = csv.DictWriter(
        text, dict.fromkeys(key for row in rows for key in row), quoting=csv.QUOTE_NONNUMERIC
    )
    table.writeheader()
    table.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue().encode('utf-8-sig')


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    if not isinstance(value, str):
        return value
    text = ' '.join(plain(value).split())
    return f"'{text}" if text.startswith(('=', '+', '-', '@')) else text
