from pathlib import Path

import pytest

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import read_file
from hivla_ros.contract.settings import Settings, flatten, make_settings
from hivla_ros.learning.recipe import Recipe


def test_dotted_and_nested_keys_merge_and_later_layers_win():
    settings = make_settings({'gate': {'max_speed': 1, 'max_jump': 0.5}}, {'gate.max_speed': '0.7'})
    assert (settings.gate.max_speed, settings.gate.max_jump) == (0.7, 0.5)


@pytest.mark.parametrize(
    ('values', 'message'),
    [
        ({'gate.max_sped': 1}, "Did you mean 'gate.max_speed'"),
        ({'execution': 'rtc'}, "Did you mean 'controller.execution'"),
        ({'gate.max_speed': 9}, 'gate.max_speed is 9.*3.14'),
        ({'gate.max_speed': 'nan'}, 'gate.max_speed'),
        ({'gate.max_speed': True}, 'gate.max_speed'),
        ({'gate': 3, 'gate.max_speed': 1}, 'as a value and as a section'),
    ],
)
def test_a_bad_setting_is_named(values, message):
    with pytest.raises(BadInputError, match=message):
        make_settings(values)


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-8-sig', 'utf-16'])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / 's.yaml').write_bytes('gate:\r\n  max_speed: 1.5\r\n'.encode(encoding))
    assert read_file(tmp_path / 's.yaml') == {'gate': {'max_speed': 1.5}}


@pytest.mark.parametrize(
    ('text', 'message'),
    [('seed: 1\nseed: 2', 'repeated'), ('[' * 5000, 'cannot be parsed'), ('#' * 2**21, '1 MiB')],
    ids=['repeated', 'deep', 'huge'],
)
def test_a_doubtful_file_is_refused(tmp_path, text, message):
    (tmp_path / 's.yaml').write_text(text)
    with pytest.raises(BadInputError, match=message):
        read_file(tmp_path / 's.yaml')


@pytest.mark.parametrize(('name', 'record'), [('settings', Settings), ('training', Recipe)])
def test_the_manual_gives_each_setting_as_declared(name, record):
    page = (Path(__file__).parents[2] / f'docs/{name}.md').read_text()
    for key, value, field in flatten(record()):
        default = '' if value in ('', None) else f'`{str(value).lower()}`'
        assert f'| `{key}` | {default} | {field.description} |' in page
