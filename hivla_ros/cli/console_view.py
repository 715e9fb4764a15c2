"""The live status view at the foot of a terminal."""

import contextlib
import logging
import sys
from collections.abc import Callable, Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.rule import Rule
from rich.text import Text

from hivla_ros.dashboard import view
from hivla_ros.dashboard.board import Board
from hivla_ros.dashboard.view import plain

_STYLES = {'good': 'green', 'active': 'cyan', 'idle': '', 'warn': 'yellow', 'bad': 'red'}
_STEPS_SHOWN = 3


def status_lines(board: Board) -> list[Text]:
    headline = view.headline(board)
    style = _STYLES[headline.tone]
    title = (f' {headline.title} ', f'bold reverse {style}')
    found = [Text.assemble(title, ' ', (plain(headline.cause), f'bold {style}'))]
    found += [Text(plain(headline.remedy), 'bold')] * bool(headline.remedy)
    if board.job == 'autonomy':
        task = board.task.task if board.task else ''
        found.append(_facts([('Task', view.Line(task, 'idle')), ('', view.progress(board))]))
        for step in view.steps(board)[-_STEPS_SHOWN:]:
            facts = [('', view.Line(f'{step.verdict:6} {step.number}. {step.command}', step.tone))]
            found.append(
                _facts(facts + [('Finished?', view.answer(board))] * (step.verdict == 'now'))
            )
    if board.job == 'record' or 'recorder' in board.nodes:
        recording = view.recording(board)
        found.append(_facts([('', recording.state), *recording.figures.items()]))
        # Under autonomy, its task and subtask are those shown above.
        facts = [
            it for it in recording.facts.items() if board.job == 'record' or it[0] == 'Quality'
        ]
        found += [_facts(facts)] * bool(facts)
    found.append(_facts([(g.name, view.Line(g.reading, g.tone)) for g in view.gauges(board)]))
    troubles = [line for line in view.node_lines(board) if line.tone == 'bad']
    troubles += [
        view.Line(f'{name}: {gauge.reading}', 'bad')
        for name in board.rig.cameras
        if (gauge := view.camera_gauge(board, name)).tone == 'bad'
    ]
    alert = view.alert(board)
    return [*found, _facts([('', line) for line in troubles + ([alert] if alert else [])])]


def _facts(facts: list[tuple[str, view.Line]]) -> Text:
    return Text('   ').join(
        Text.assemble((f'{name} ' * bool(name), 'dim'), (plain(line.text), _STYLES[line.tone]))
        for name, line in facts
    )


@contextlib.contextmanager
def live_view() -> Iterator[Callable[[Board, str, str | None], None]]:
    """Yields a function of the board, the help and the line being typed. Prints scroll above it."""
    shown: list[Text] = []
    terminal = Console(markup=False, emoji=False, highlight=False)

    def show(board: Board, help: str, typed: str | None) -> None:
        nonlocal shown
        lines = [*status_lines(board), Text(help, 'dim')]
        if typed is not None:
            lines.append(Text.assemble(('» ', 'bold'), plain(typed), (' ', 'reverse')))
        if lines != shown:
            shown = lines
            parts: list[RenderableType] = [Rule(style='dim'), *lines]
            live.update(Group(*parts), refresh=True)

    handlers = [
        handler
        for handler in logging.getLogger().handlers
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stderr
    ]
    errors = sys.stderr
    redirect = errors.isatty()
    with Live(
        console=terminal, auto_refresh=False, transient=True, redirect_stderr=redirect
    ) as live:
        try:
            for handler in handlers:
                handler.setStream(sys.stderr)
            yield show
        finally:
            for handler in handlers:
                handler.setStream(errors)
