import multiprocessing
import random
import resource
import shutil
import time
from collections import Counter

import pytest
from scripted_rig import RIG, ScriptedRig, check_rows, record_until_killed, settings_for

from hivla_ros.data.recording.folder import Folder
from hivla_ros.data.recording.reader import read_recording


def reopen(path):
    folder = Folder(settings_for(path), RIG)
    places = {number: folder.recover(number) for number in folder.left_open()}
    folder.close()
    return places


def test_a_hundred_kills_lose_at_most_the_last_second(tmp_path):
    processes = multiprocessing.get_context('forkserver')
    processes.set_forkserver_preload(['hivla_ros.data.recording.recorder', 'pytest'])
    choose, finished, promised, seen = random.Random(4), {}, {}, Counter()
    for kill in range(100):
        # Each recorder inherits what the last left, so some die while they recover it.
        path = tmp_path / str(kill // 10)
        progress = processes.RawArray('d', [-1, 0, 0, -1])
        started, ready = processes.Pipe(duplex=False)
        process = processes.Process(target=record_until_killed, args=(path, progress, ready))
        process.start()
        ready.close()
        started.recv()
        if kill % 4:  # However busy the machine, most kills come after recording has begun.
            wanted = 0.2 + choose.uniform(0, 6)
            while progress[1] < wanted and process.is_alive():
                time.sleep(0.0005)
        time.sleep(choose.uniform(0, 0.02))
        process.kill()
        process.join()
        assert process.exitcode == -9
        number, fed, began, kept = progress
        if kept >= 0:
            assert (path / f'episode_{int(kept):06d}.mcap').exists()
        if number >= 0 and fed - began > 1:
            promised[path, int(number)] = fed
        for file in path.rglob('*.mcap'):
            assert finished.setdefault(file, file.read_bytes()) == file.read_bytes()
    for path in tmp_path.iterdir():
        reopen(path)
        assert not [*path.glob('*.open'), *path.glob('.*')]
    assert all(file.read_bytes() == content for file, content in finished.items())
    for (path, number), fed in promised.items():
        (file,) = path.rglob(f'episode_{number:06d}.mcap')
        (episode,) = read_recording(file)
        assert fed - episode.states[-1, 0] < 1
        seen[file.parent.name] += 1
    assert seen['unreviewed'] > 20
    for file in [*tmp_path.glob('*/*.mcap'), *tmp_path.glob('*/unreviewed/*.mcap')]:
        (episode,) = read_recording(file)
        check_rows(episode)
        assert file.parent.name == 'unreviewed' or len(episode) >= 128, 'only whole ones are kept'


def test_a_file_cut_at_any_byte_recovers_what_came_before(tmp_path):
    rig = ScriptedRig(tmp_path / 'source')
    rig.record(1.7)
    whole, rows = rig.folder.place(0, 'kept').read_bytes(), []
    for cut in [0, 7, 300, *sorted(random.Random(1).sample(range(300, len(whole)), 40)), None]:
        (path := tmp_path / 'cut').mkdir()
        (path / 'episode_000000.mcap.open').write_bytes(whole[:cut])
        place = reopen(path)[0]
        if place.suffix == '.damaged':
            assert place.read_bytes() == whole[:cut] and not rows
        elif place.parent.name != 'discarded':
            (episode,) = read_recording(place)
            check_rows(episode)
            rows.append(len(episode))
            assert place.parent.name == ('unreviewed' if cut else 'cut')
        shutil.rmtree(path)
    assert rows == sorted(rows) and len(set(rows)) >= 4


def test_a_full_disk_spares_finished_episodes_and_recording_resumes(tmp_path):
    rig = ScriptedRig(tmp_path)
    rig.record(0.5)
    first = rig.folder.place(0, 'kept').read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    rig.control('start')
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        while rig.status.state == 'recording' and rig.status.seconds < 30:
            lasted = rig.status.seconds
            rig.run(0.02)
            rig.drain()
        assert 'File too large' in rig.status.message
        assert rig.store.settle(60)
        assert rig.files() == ['episode_000000.mcap', 'episode_000001.mcap.open']
        assert 'needs room' in rig.status.warnings[-1]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    rig.run(6)
    rig.store.recover(0).result()
    (cut,) = read_recording(tmp_path / 'unreviewed')
    check_rows(cut)
    assert len(cut) / 50 > lasted - 1 > 1
    assert rig.record(0.5)[0] and rig.status.kept == 2 and not rig.status.warnings
    assert rig.folder.place(0, 'kept').read_bytes() == first


def test_recording_stops_while_there_is_still_room_to_finish(tmp_path, monkeypatch):
    rig = ScriptedRig(tmp_path, reserve_mb=1)
    rig.control('start')
    rig.run(1)
    monkeypatch.setattr(rig.folder, 'free_bytes', lambda: 999_999)
    rig.run(0.1)
    assert 'Free some space' in rig.status.message and not rig.control('start')[0]
    assert len(read_recording(tmp_path / 'unreviewed')[0]) == pytest.approx(50, abs=2)
