"""Small inputs that stand for huge ones. As a script, it tries each with little memory to spare.

A case writes its input, and returns the words of a `hivla` command or a function to call.
"""

import contextlib
import gzip
import io
import json
import resource
import struct
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import h5py
import msgpack
import numpy as np
import psutil
import pyarrow
import pyarrow.parquet
from chat_stand_in import ChatStandIn, Reply
from small_dataset import PARQUET, VIDEO, aloha_episode, jpeg, picture, write_dataset

from hivla_ros.agent.chat_client import ChatClient
from hivla_ros.agent.replies import parse_reply
from hivla_ros.cli.main import main
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.schema import validate
from hivla_ros.contract.settings import VlmSettings
from hivla_ros.data.datasets import read_episodes
from hivla_ros.data.exporting import export
from hivla_ros.data.labels import LabelFiles
from hivla_ros.data.pictures import as_rgb
from hivla_ros.evaluation.sweeps.plan import read_sweep
from hivla_ros.policy.openpi import wire
from hivla_ros.sim.scene import load_scene

SPARE_BYTES, CPU_SECONDS = 256 << 20, 60
CASES = {}
LAUGHS = 'a0: &a0 [x]\n' + ''.join(f'a{k}: &a{k} [{f"*a{k - 1}, " * 9}]\n' for k in range(1, 20))
MERGES = 'a0: &a0 {x: 1}\n' + ''.join(
    f'a{k}: &a{k} {{<<: [{f"*a{k - 1}, " * 9}]}}\n' for k in range(1, 12)
)


def case(cause, name=None):
    def add(make):
        CASES[name or make.__name__] = SimpleNamespace(make=make, cause=cause)

    return add


def written(path, text):
    path.write_text(text)
    return path


def of_settings(name, cause, text):
    case(cause, name)(lambda path: ['check', '--offline', '--settings', written(path, text)])


of_settings('aliases', '200,000 values.*line.*fewer aliases', LAUGHS)
of_settings('merges', '200,000 values', MERGES)
of_settings('long_aliases', '1,048,576 characters', f'a: &a {"x" * 99_999}\nb: [{"*a, " * 99_999}]')
of_settings('own_alias', 'names nothing', 'gate: &a {gate: *a}')
of_settings('nesting', '32 levels', '- ' * 400_000)
of_settings(
    'nesting_by_alias',
    '32 levels',
    'a0: &a0 1\n' + ''.join(f'a{k}: &a{k} [*a{k - 1}]\n' for k in range(1, 2000)),
)
of_settings('long_number', 'seed is', f'seed: {"1:" * 400_000}1')
of_settings('long_key', 'unknown key', f'? {"k" * 500_000}\n: 1')
case('1 MiB', 'endless_file')(lambda _: ['check', '--offline', '--settings', '/dev/zero'])
case('200,000 values', 'rig')(lambda path: ['check', '--offline', '--rig', written(path, LAUGHS)])
case('200,000 values', 'scene')(lambda path: lambda: load_scene(str(written(path, LAUGHS))))
case('200,000 values', 'sweep')(lambda path: lambda: read_sweep(str(written(path, LAUGHS))))
case('limit is 500', 'task')(lambda path: ['data', 'info', path, '--task', '\ufdfa' * 400])


@case('200,000 values')
def labels(path):
    path.mkdir()
    files = LabelFiles(path, aloha_episode(rows=3))
    files.words.parent.mkdir()
    files.words.write_text(LAUGHS)
    return files.read


@case('color_image_topic_name')
def vendor_rig(path):
    cameras = {
        'common_parameters': {'color_image_topic_name': '{}' * 100_000},
        'camera_instances': [{'name': 'c' * 100_000}],
    }
    arm = {'name': 'a', 'model': 'aloha_vx300s', 'orientation': 'left'}
    robot = {'robot': {'name': 'r', 'follower_arms': [arm], 'cameras': cameras}}
    return ['check', '--offline', '--rig', written(path, json.dumps(robot))]


def vast_jpeg():
    stored = bytearray(jpeg(picture(0, 0)))
    struct.pack_into('>HH', stored, stored.index(b'\xff\xc0') + 5, 30_000, 30_000)
    return bytes(stored)


case('damaged', 'jpeg')(lambda _: lambda: as_rgb(vast_jpeg()))


def of_hdf5(name, cause, rows=2, **arrays):
    """Each array is the options that create it. Most are never written."""

    @case(cause, f'hdf5_{name}')
    def make(path):
        usual = dict.fromkeys(('action', 'observations/qpos'), blank(rows, 14, dtype='f4'))
        with h5py.File(path.with_suffix('.hdf5'), 'w') as file:
            for key, options in (usual | arrays).items():
                file.create_dataset(key.replace('cam', 'observations/images/cam'), **options)
        return ['data', 'info', path.with_suffix('.hdf5')]


def blank(*shape, dtype='u1', **options):
    return {'shape': shape, 'dtype': dtype, **options}


of_hdf5('frames', '1,000,000,000 frames.*Split it', rows=10**9)
of_hdf5(
    'arrays', 'unpacks', rows=8000, **{f'x{k}': blank(8000, 4096, dtype='f8') for k in range(9)}
)
of_hdf5('wide_type', 'unpacks', action=blank(2, 14, dtype='S100000000'))
of_hdf5('picture', 'bytes in a picture', cam=blank(2, 30_000, 30_000, 3))
of_hdf5('long_jpeg', 'bytes in a picture', cam=blank(2, dtype='S1000000000'))
of_hdf5('pictures', 'for each that it stores', rows=100_000, cam=blank(100_000, 480, 640, 3))
of_hdf5('jpeg', '30000x30000', cam={'data': np.frombuffer(vast_jpeg() * 2, 'u1').reshape(2, -1)})
of_hdf5('cameras', '65 cameras', **{f'cam{k}': blank(2, 4, 4, 3) for k in range(65)})
of_hdf5(
    'chunk',
    'compressed chunk',
    action=blank(2, 14, dtype='f4', maxshape=(None, 14), chunks=(10**7, 14), compression='gzip'),
)


def of_info(name, cause, change):
    @case(cause, f'lerobot_{name}')
    def make(path):
        info = json.loads((write_dataset(path) / 'meta/info.json').read_text())
        change(info, info['features'])
        written(path / 'meta/info.json', json.dumps(info))
        return ['data', 'info', path]


of_info('rate', 'fps is 1e-300', lambda info, _: info.update(fps=1e-300))
of_info('metadata', 'limit is 4,194,304', lambda info, _: info.update(more=' ' * (4 << 20)))
of_info('shape', 'float', lambda _, it: it.update(x={'dtype': 'int8', 'shape': ['x', 10**10]}))
of_info(
    'names', 'joint names', lambda _, it: it['action'].update(names=['n' * 10**6] + [''] * 5000)
)
of_info(
    'cameras', '66 cameras', lambda _, it: it.update({k: {'dtype': 'video'} for k in range(65)})
)
of_info('size', '99999x99999', lambda _, it: it.update(x={'dtype': 'image', 'shape': [99_999] * 3}))


@case('twice')
def lerobot_one_episode_many_times(path):
    written(write_dataset(path) / 'meta/episodes.jsonl', '{"episode_index": 0}\n' * 100_000)
    return ['data', 'info', path]


@case('unpacks')
def lerobot_rows(path):
    zeros = pyarrow.FixedSizeListArray.from_arrays(np.zeros(2**18), 4096)
    table = pyarrow.table({'action': zeros, 'observation.state': zeros})
    with pyarrow.parquet.ParquetWriter(write_dataset(path) / PARQUET, table.schema) as writer:
        for _ in range(80):
            writer.write_table(table)
    return ['data', 'info', path]


@case('1,000,001 frames')
def lerobot_frames(path):
    table = pyarrow.table({'action': np.zeros(1_000_001)})
    pyarrow.parquet.write_table(table, write_dataset(path) / PARQUET)
    return ['data', 'info', path]


@case('tasks.parquet: it unpacks')
def lerobot_one_text_many_times(path):
    export([aloha_episode(rows=3, cameras={})], path)
    texts = pyarrow.DictionaryArray.from_arrays(np.zeros(10_000, 'i4'), ['t' * 500_000])
    table = pyarrow.table({'task_index': range(10_000), 'task': texts})
    pyarrow.parquet.write_table(table, path / 'meta/tasks.parquet', store_schema=False)
    return ['data', 'info', path]


@case('100,000,000 frames in')
def lerobot_video_index(path):
    stored = bytearray((write_dataset(path) / VIDEO).read_bytes())
    struct.pack_into('>II', stored, stored.index(b'stsz') + 8, 1, 10**8)
    (path / VIDEO).write_bytes(stored)
    return ['data', 'info', path]


@case('12000x12000')
def lerobot_png(path):
    info = json.loads((write_dataset(path, 1) / 'meta/info.json').read_text())
    info['features']['observation.images.top'] = {'dtype': 'image', 'shape': [48, 64, 3]}
    written(path / 'meta/info.json', json.dumps(info))
    parts = b'IHDR' + struct.pack('>II5B', 12_000, 12_000, 8, 2, 0, 0, 0), b'IDAT'
    png = b'\x89PNG\r\n\x1a\n' + b''.join(
        struct.pack(f'>I{len(part)}sI', len(part) - 4, part, zlib.crc32(part)) for part in parts
    )
    table = pyarrow.parquet.read_table(path / PARQUET)
    table = table.append_column('observation.images.top', [[{'bytes': png}]])
    pyarrow.parquet.write_table(table, path / PARQUET)
    return lambda: next(read_episodes(path)[0].frames())


def of_chat(name, cause, reply):
    def ask():
        with ChatStandIn(reply) as server:
            client = ChatClient(VlmSettings(server=server.url))
            client.ask({}, 'Well?', None, lambda text: parse_reply(text, ['yes']))

    case(cause, f'chat_{name}')(lambda _: ask)


of_chat('long', 'more than 4194304 bytes', Reply(body=' ' * (5 << 20)))
of_chat('packed', 'compressed', Reply(200, gzip.compress(bytes(99)), {'Content-Encoding': 'gzip'}))
of_chat('deep', 'no chat reply', Reply(body='[' * 500_000))
of_chat('spaces', 'no clear answer', f'cannot:{" " * 500_000}\nno')


def of_openpi(name, cause, pack):
    case(cause, f'openpi_{name}')(lambda _: lambda: wire.unpack(pack()))


def array(**changes):
    fields = {'__ndarray__': True, 'data': b'', 'dtype': '|u1', 'shape': [0]} | changes
    return msgpack.packb({'a': {key.encode(): value for key, value in fields.items()}})


of_openpi('maps', '100000 values', lambda: b'\xdc\x10\0' + (b'\xdc\x10\0' + b'\x80' * 4096) * 4096)
of_openpi('list', 'exceeds', lambda: b'\xdd\xff\xff\xff\xff')
of_openpi('shape', 'array of shape', lambda: array(shape=[10**6] * 3))
of_openpi('dimensions', 'array of shape', lambda: array(shape=b'\xff' * (8 << 20)))
of_openpi('text', 'not Unicode', lambda: array(data=b'\xff' * 4, dtype='<U1', shape=[]))


@case('cameras.top.0 is 100000')
def openpi_offer(_):
    offer = {'version': 1, 'joints': ['a'], 'cameras': {'top': [100_000, 100_000]}}
    return lambda: validate(wire.Offer, offer, 'The server')


def refusal(attempt):
    if callable(attempt):
        try:
            return f'It was accepted, as {attempt()!r:.100}'
        except (HivlaError, ValueError) as error:
            return str(error)
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = main([*map(str, attempt), '--json'])
    return json.loads(out.getvalue())['error'] if status == 2 else f'Its status was {status}.'


if __name__ == '__main__':
    attempts = {name: each.make(Path(sys.argv[1], name)) for name, each in CASES.items()}
    cap = psutil.Process().memory_info().vms + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    print(json.dumps({name: refusal(attempt) for name, attempt in attempts.items()}))
