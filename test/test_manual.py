"""The commands, settings, links and paths in the manual are those of the code."""

import argparse
import re
import shlex
from pathlib import Path

import pytest

from hivla_ros.cli.arguments import build_parser
from hivla_ros.cli.eval_plan import plan_from
from hivla_ros.cli.options import given_values, settings_from
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import validate
from hivla_ros.contract.settings import Settings, flatten
from hivla_ros.learning.recipe import Recipe
from hivla_ros.nodes.launch_arguments import refuse_unknown
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.scene import load_scene

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / 'README.md',
    *sorted(ROOT.glob('docs/*.md')),
    *sorted(ROOT.glob('hivla_ros/pretrained/*/README.md')),
]
PARSER = build_parser()
SETTINGS = {key for key, _, _ in flatten(Settings())}
_BLOCK = re.compile(r'^ *```.*?\n(.*?)^ *```', re.MULTILINE | re.DOTALL)
# Names of files, and keys of a report, that look like settings.
_LOOKALIKE = r'\.(py|md|yaml|jpg|png|log|delay|precision|false_endings|confirmed_in_time)$'
each_page = pytest.mark.parametrize('page', PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def lines_of(page):
    """Of its code blocks."""
    return '\n'.join(_BLOCK.findall(page.read_text())).replace('\\\n', ' ').splitlines()


def prose_of(page):
    return _BLOCK.sub('', page.read_text())


def spans_of(page):
    return [' '.join(span.split()) for span in re.findall('`([^`]+)`', prose_of(page))]


def anchors_of(page):
    headings = re.findall('^#+ (.*)', prose_of(page), re.MULTILINE)
    return {re.sub(r'[^\w -]', '', heading.lower()).replace(' ', '-') for heading in headings}


def subcommands_of(parser):
    groups = [a for a in parser._actions if isinstance(a, argparse._SubParsersAction)]
    return groups[0].choices if groups else {}


def options_of(parser):
    """Its own, and those of its subcommands."""
    below = map(options_of, subcommands_of(parser).values())
    return set(parser._option_string_actions).union(*below)


def check_command(words, is_whole):
    """A command that prose only mentions may lack arguments, or have names in their place."""
    words = [word.strip('[]') for word in words]
    if not is_whole or any(re.search(r'(^|=)[A-Z]+$|…|\|', word) for word in words):
        parser = PARSER
        while words and subcommands_of(parser) and words[0][0].islower():
            assert words[0] in subcommands_of(parser), words
            parser = subcommands_of(parser)[words.pop(0)]
        assert {word for word in words if word.startswith('--')} <= options_of(parser), words
        if parser.prog == 'hivla bench' and words and words[0][0].islower():
            parser.parse_args(words[:1])
        return
    args = PARSER.parse_args(words)
    args.settings = None  # The reader's own file.
    if args.command == 'train':
        validate(Recipe, given_values(args)[1], 'the recipe')
    elif args.command == 'eval' and not args.scene and not args.rig:
        plan_from(args)
    elif hasattr(args, 'set'):
        settings_from(args)


@each_page
def test_each_command_is_in_the_grammar(page):
    for texts, is_whole in ((lines_of(page), True), (spans_of(page), False)):
        for text in texts:
            if call := re.search(r'(?:^|[ /])(?:hivla|hivla_ros\.cli) (.*)', text):
                check_command(shlex.split(call[1], comments=True), is_whole)
            if call := re.search(r'ros2 launch hivla_ros (\w+)\.launch\.py(.*)', text):
                refuse_unknown(call[1], shlex.split(call[2], comments=True))
            if call := re.match(r'\s*make (?:-C \S+ )?([\w-]+)', text):
                assert f'\n{call[1]}:' in (ROOT / 'Makefile').read_text(), text


@pytest.mark.parametrize(
    ('command', 'is_whole'),
    [
        ('run --sead 4', True),
        ('run --set gate.max_sped=1', True),
        ('train demos', True),
        ('train --out new --set head=none', True),
        ('data show', False),
        ('park --limp', False),
        ('bench nothing', False),
    ],
)
def test_a_wrong_command_would_be_noticed(command, is_whole):
    with pytest.raises((AssertionError, BadInputError)):
        check_command(command.split(), is_whole)


@each_page
def test_each_option_and_setting_that_is_named_exists(page):
    sections = '|'.join({key.partition('.')[0] for key in SETTINGS if '.' in key})
    of_other_programs = {'--constraint', '--ipc', '--symlink-install'}
    for span in spans_of(page):
        if span.startswith('--'):
            assert re.match(r'[\w-]+', span)[0] in options_of(PARSER) | of_other_programs
    named = re.findall(rf'(?<![\w./-])(?:{sections})\.[a-z_]+', page.read_text())
    assert not [key for key in named if key not in SETTINGS and not re.search(_LOOKALIKE, key)]


@each_page
def test_each_link_and_path_leads_somewhere(page):
    for link in re.findall(r'\]\((?!https?:)([^)]+)\)', prose_of(page)):
        path, _, anchor = link.partition('#')
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), link
    for span in spans_of(page):
        if re.fullmatch(r'[a-z_]+(/[a-z_0-9]+)+\.(py|xml|sh|urdf)', span):
            assert (ROOT / span).exists() or (ROOT / 'hivla_ros' / span).exists(), span


@pytest.mark.parametrize(
    ('page', 'name', 'load'),
    [('walkthrough', 'one_task.yaml', load_scene), ('extending', 'bench.yaml', load_rig)],
)
def test_a_file_that_the_reader_is_to_write_is_accepted(tmp_path, page, name, load):
    blocks = _BLOCK.findall((ROOT / 'docs' / f'{page}.md').read_text())
    [text] = [block for block in blocks if block.startswith(f'# {name}')]
    (tmp_path / name).write_text(text)
    assert load(str(tmp_path / name)).version == 1
