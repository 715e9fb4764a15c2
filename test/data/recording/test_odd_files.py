"""Files that the recorder would never write are read, or refused with their cause."""

import functools
import json
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
import safetensors.numpy
from fuzzing import altered, corrupted
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import CompressionType, Writer
from small_dataset import aloha_episode

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.inspection import find_warnings
from hivla_ros.data.recording import cdr, layout, writer
from hivla_ros.data.recording.importing import write_episode
from hivla_ros.data.recording.parts import indexed, read_parts
from hivla_ros.data.recording.reader import read_episode
from hivla_ros.data.recording.recovery import recover

EPISODE = aloha_episode(rows=3, size=(8, 8))


@pytest.fixture(scope='module')
def sound(tmp_path_factory):
    """With no checksums on its chunks, which would keep damage from what lies behind them."""
    path = tmp_path_factory.mktemp('odd') / 'sound.mcap'
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, 'Writer', functools.partial(Writer, enable_crcs=False))
        write_episode(EPISODE, path)
    return path


def inspect(path):
    with np.errstate(all='ignore'):
        episodes = [read_episode(path)]
        return find_warnings(episodes, episodes)


@given(st.data())
def test_damaged_bytes(sound, data):
    path = sound.with_name('damaged.mcap')
    path.write_bytes(data.draw(corrupted(sound.read_bytes())))
    with suppress(BadInputError):
        inspect(path)
    path.write_bytes(path.read_bytes()[:-1])
    with suppress(BadInputError):
        assert recover(path) == read_parts(path).summary


def rewritten(sound, header=None, summary=None, table=None):
    parts, path = read_parts(sound), sound.with_name('rewritten.mcap')
    stored = safetensors.numpy.save(safetensors.numpy.load(parts.table) | (table or {}))
    summary = summary or parts.summary.model_dump() | {'table_crc': zlib.crc32(stored)}
    with path.open('wb') as file:
        out = Writer(file)
        out.start()
        for name, content in (
            (layout.HEADER, header or parts.header.model_dump()),
            (layout.SUMMARY, summary),
        ):
            out.add_metadata(name, {'version': '1', 'json': json.dumps(content)})
        out.add_attachment(0, 0, layout.TABLE, '', stored)
        out.finish()
    return path


@given(st.data())
def test_odd_descriptions(sound, data):
    header, summary, _ = read_parts(sound)
    described = {'header': header.model_dump(), 'summary': summary.model_dump()}
    part = data.draw(st.sampled_from(list(described)))
    with suppress(BadInputError):
        assert inspect(rewritten(sound, **{part: data.draw(altered(described[part]))}))


@pytest.mark.parametrize(
    ('header', 'table', 'cause'),
    [
        ({'rate': 1e-9}, {}, 'rate'),
        ({'cameras': {'top': {'width': 60_000, 'height': 60_000, 'rate': 1}}}, {}, '60000x60000'),
        ({}, {'subtask': np.zeros(3)}, 'subtask holds float64'),
        ({}, {'extras/short': np.zeros(2)}, 'a row for each frame'),
    ],
)
def test_what_no_episode_can_have_is_named(sound, header, table, cause):
    with pytest.raises(BadInputError, match=cause):
        read_episode(rewritten(sound, read_parts(sound).header.model_dump() | header, table=table))


def test_a_compressed_chunk_is_never_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(
        writer, 'Writer', lambda file, size, _: Writer(file, size, CompressionType.ZSTD)
    )
    write_episode(EPISODE, path := tmp_path / 'packed.mcap')
    with pytest.raises(BadInputError, match='compressed.*mcap decompress'):
        next(read_episode(path).frames())
    path.write_bytes(path.read_bytes()[:-1])
    assert recover(path).rows == 0


def test_an_index_may_not_give_one_chunk_twice(sound):
    with sound.open('rb') as file:
        first, second, *_ = indexed(file).get_summary().chunk_indexes
    old, new = (
        struct.pack('<QQ', it.chunk_start_offset, it.chunk_length) for it in (second, first)
    )
    (path := sound.with_name('twice.mcap')).write_bytes(sound.read_bytes().replace(old, new))
    with pytest.raises(BadInputError, match='overlap'):
        next(read_episode(path).frames())


@pytest.mark.parametrize('late', [10**18, 2**64 - 1])
def test_recovery_makes_no_rows_for_the_years_between_two_samples(tmp_path, late):
    header = layout.Header(joints=['a'], cameras={}, simulated=True)
    file = writer.EpisodeFile(path := tmp_path / 'open.mcap', header)
    sample = cdr.write_joints(0, cdr.Joints(['a'], np.zeros(1)))
    topics = layout.STATES, layout.COMMANDS
    file.append(layout.Message(topic, at, sample) for topic in topics for at in (1, late))
    file.close()
    if late > 2**63:
        assert recover(path).rows == 1
    else:
        with pytest.raises(BadInputError, match='1,000,000 frames'):
            recover(path)
