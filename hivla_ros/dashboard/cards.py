"""How each region of the panel looks."""

import cv2
import numpy as np

from hivla_ros.dashboard import text
from hivla_ros.dashboard.board import HISTORY
from hivla_ros.dashboard.canvas import BACKGROUND, BRIGHT, CARD, DARK, DIM, RULE, Canvas, Colour
from hivla_ros.dashboard.view import COLOURS, Gauge, Headline, Line, Recording, Step, Tone

_MARGIN = 14


def banner(canvas: Canvas, headline: Headline) -> None:
    end = canvas.fill(COLOURS[headline.tone]).line(headline.title, 14, 5, 36, DARK, bold=True)
    if not headline.remedy:
        beside = canvas.part(end + 18, 0, canvas.width, canvas.height)
        if text.length(headline.cause, 22) < beside.width - 3:
            beside.line(headline.cause, 0, 16, 22, DARK)
        else:
            beside.paragraph(headline.cause, 6, 18, DARK, 2)


def clock(canvas: Canvas, time: str, tone: Tone) -> None:
    canvas.fill(COLOURS[tone]).part(0, 0, canvas.width - 10, 60).line_from_right(time, 18, 20, DARK)


def trouble(canvas: Canvas, headline: Headline, aside: str) -> None:
    card, colour = _card(canvas), COLOURS[headline.tone]
    canvas.part(0, 0, 5, canvas.height).fill(colour)
    # A long message takes smaller type before it loses words.
    size = 30 if len(headline.cause + headline.remedy) < 220 else 22
    top = card.paragraph(headline.cause, _label(card, 'WHAT HAPPENED', 0), size, colour, 7, True)
    top = card.paragraph(headline.remedy, _label(card, 'WHAT TO DO', top + 18), size - 2, BRIGHT, 9)
    card.paragraph(aside, max(top + 12, card.height - 46), 17, DIM, 2)


def story(canvas: Canvas, task: str, progress: Line, steps: list[Step]) -> None:
    card = _card(canvas)
    size = 24 if len(task) < 90 else 18
    top = card.paragraph(task, _label(card, 'TASK', 0), size, BRIGHT, 5)
    top = card.paragraph(progress.text, top + 4, 18 if task else 24, COLOURS[progress.tone], 5)
    if not steps:
        return
    top = _label(card, 'COMMANDS', top + 12)
    words = card.part(76, 0, card.width, card.height)
    rows: list[tuple[Step, int, int]] = []
    room = card.height - top
    for step in reversed(steps):  # The newest have first claim on the room.
        size, most = (22, 3) if step.verdict == 'now' else (17, 2)
        wrapped = text.wrap(f'{step.number}. {step.command}', size, words.width - 3, most)
        room -= len(wrapped) * text.line_height(size) + 7
        if room < 0 and rows:
            break
        rows.insert(0, (step, size, most))
    for step, size, most in rows:
        chip = card.part(0, top + (size - 15) // 2, 66, 22).fill(COLOURS[step.tone])
        chip.line(step.verdict, 32 - int(text.length(step.verdict, 15)) // 2, 0, 15, DARK, True)
        colour = BRIGHT if step.verdict == 'now' else DIM
        top = words.paragraph(f'{step.number}. {step.command}', top, size, colour, most) + 7


def detector(
    canvas: Canvas, answer: Line, history: list[tuple[float, float, int]], threshold: float
) -> None:
    """`history` holds each verdict's age, probability and subgoal."""
    card = _card(canvas)
    _label(card, 'DETECTOR: IS THE COMMAND DONE?', 2)
    card.line_from_right(answer.text, 0, 18, COLOURS[answer.tone])
    plot = card.part(34, 30, card.width - 34, card.height - 46)
    bottom, right = plot.height - 4, plot.width - 4

    def level(probability: float) -> int:
        return round(bottom - probability * (bottom - 4))

    for name, probability, colour in (('yes', threshold, COLOURS['good']), ('no', 0.0, RULE)):
        plot.pixels[level(probability), :: 1 + 2 * (name == 'yes')] = colour
        card.line(name, 0, 19 + level(probability), 14, DIM)
    card.line(f'{HISTORY:g} s ago', 34, card.height - 17, 13, DIM)
    card.line_from_right('now', card.height - 17, 13, DIM)
    for subgoal in {subgoal for *_, subgoal in history}:
        points = [
            (round(right * (1 - age / HISTORY)), level(probability))
            for age, probability, owner in history
            if owner == subgoal
        ]
        trace = np.array(points, np.int32)
        cv2.polylines(plot.pixels, [trace], False, COLOURS['active'], 2, cv2.LINE_AA)
        cv2.circle(plot.pixels, points[-1], 3, BRIGHT, cv2.FILLED, cv2.LINE_AA)


def recording(canvas: Canvas, shown: Recording) -> None:
    card, is_on = _card(canvas), shown.state.tone == 'active'
    if is_on:
        cv2.circle(card.pixels, (11, 21), 10, COLOURS['bad'], cv2.FILLED, cv2.LINE_AA)
    card.line(shown.state.text, 30 * is_on, 2, 26, _ink(shown.state), bold=True)
    for index, (name, figure) in enumerate(shown.figures.items()):
        half = card.part(index * card.width // 2, 0, card.width // 2, card.height)
        half.line(figure.text, 0, _label(half, name.upper(), 54), 30, _ink(figure))
    top = 128 if shown.figures else 54
    for name, fact in shown.facts.items():
        size, most = (19, 12) if name == 'Quality' else (22, 2)
        top = card.paragraph(fact.text, _label(card, name.upper(), top), size, _ink(fact), most)
        top += 12


def alert(canvas: Canvas, line: Line | None) -> None:
    canvas.fill(BACKGROUND)
    if line is not None:
        size = 19 if len(line.text) < 100 else 15
        canvas.fill(CARD).line(line.text, _MARGIN, (26 - size) // 2, size, COLOURS[line.tone])
        canvas.part(0, 0, 5, canvas.height).fill(COLOURS[line.tone])


def gauge(canvas: Canvas, reading: Gauge) -> None:
    card = canvas.fill(CARD).part(10, 3, canvas.width - 20, canvas.height)
    _label(card, reading.name.upper(), 0)
    card.line(reading.reading, 0, 19, 18, COLOURS[reading.tone])
    bar = card.part(0, 47, card.width, 5).fill(RULE)
    bar.part(0, 0, round(reading.share * bar.width), 5).fill(COLOURS[reading.tone])


def nodes(canvas: Canvas, lines: list[Line], recorder: Recording | None) -> None:
    canvas.fill(BACKGROUND)
    if recorder:
        figures = [f'{name.lower()} {figure.text}' for name, figure in recorder.figures.items()]
        end = canvas.line_from_right(', '.join([recorder.state.text, *figures]), 2, 14, BRIGHT)
        canvas = canvas.part(0, 0, end, canvas.height)
    left = 0
    for line in sorted(lines, key=lambda line: line.tone != 'bad'):
        if left + 60 < canvas.width:
            cv2.circle(canvas.pixels, (left + 6, 12), 5, COLOURS[line.tone], -1, cv2.LINE_AA)
            colour = COLOURS['bad'] if line.tone == 'bad' else DIM
            left = canvas.line(line.text, left + 15, 2, 15, colour) + 9


def _card(canvas: Canvas) -> Canvas:
    return canvas.fill(CARD).part(_MARGIN, 10, canvas.width - 2 * _MARGIN, canvas.height - 16)


def _label(canvas: Canvas, name: str, top: int) -> int:
    canvas.line(name, 0, top, 14, DIM)
    return top + 22


def _ink(line: Line) -> Colour:
    return BRIGHT if line.tone in ('idle', 'active') else COLOURS[line.tone]
