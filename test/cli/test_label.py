import json
import os
import re
import subprocess
from dataclasses import replace

import av
import numpy as np
import pytest
from chat_stand_in import ChatStandIn, Reply
from small_dataset import aloha_episode, write_aloha_file

from hivla_ros.cli import label
from hivla_ros.cli.arguments import build_parser
from hivla_ros.contract import topics
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import TaskStatus
from hivla_ros.data.datasets import open_dataset
from hivla_ros.data.labels import EDITED, read_labels
from hivla_ros.data.recording import cdr, importing
from hivla_ros.data.recording.layout import Header, Message
from hivla_ros.learning.labelling.geometry import hands
from hivla_ros.rig.files import load_rig
from hivla_ros.rig.projection import Projection

COMMAND = 'put the red cube in the blue cup'
WHY = 'The red cube is still on the table, so the arm must fetch it before anything else.'


def run(*words):
    return label.run(build_parser().parse_args(['label', *map(str, words)]))


def labels_of(data):
    return read_labels(data, open_dataset(data))


def recording(folder, count=1, **changes):
    """The first subtask of each is named, and the second is not."""
    folder.mkdir()
    for index in range(count):
        marks = ['pick up the red cube'] * 30 + ['subtask 2'] * 30
        episode = aloha_episode(index, **{'subtasks': marks, 'task': 'tidy up', **changes})
        steady = np.where(np.arange(14) % 7 == 6, 1.6, episode.states)
        episode = replace(episode, states=steady, actions=steady)
        importing.write_episode(episode, folder / f'take_{index}.mcap')
    return folder


def model(**changes):
    """Answers each kind of question well, but for `changes`."""

    def reply(body):
        prompt = body['messages'][0]['content'][-1]['text']
        answers = {
            'What': COMMAND.capitalize() + '.',
            'Which': 'A' if f'A. {COMMAND}' in prompt else 'B',
            'other ways': '1. Grab the red cube.\n2. Place the red cube into the blue cup\n'
            '3. Place the blue cube into the red cup',
            'and why': WHY,
            'bounding box': 'none',
        } | changes
        answer = next(answer for cue, answer in answers.items() if cue in prompt)
        return answer if isinstance(answer, Reply) else json.dumps({'answer': answer})

    return reply


def test_the_pick_and_the_placement_of_a_real_robot_are_found(hivla, real_data, tmp_path):
    """In the wrist camera the fingers meet the block near frame 115, and leave it near 205."""
    source, data = real_data / 'agilex-bimanual-v21', tmp_path / 'data'
    subprocess.run(['cp', '-rs', '--no-preserve=mode', source, data], check=True)
    status, values, _ = hivla('label', data)
    [labels] = labels_of(data)
    assert status == 0 and values['events'] == {'pick': 1, 'place': 1, 'drop': 0}
    assert [subtask.start for subtask in labels.subtasks] == pytest.approx([0, 115, 205], abs=5)
    assert labels.plan[:2] == [
        'pick up the orange block',
        'place the orange block on the green plate',
    ]
    assert not (labels.movements or labels.gripper_points) and '--rig' in values['left_out'][0]
    with pytest.raises(BadInputError, match='has no joint left_waist'):
        run(data, '--rig', 'twin')


def test_a_models_words_fill_only_the_gaps_and_a_second_run_asks_nothing(tmp_path):
    data = recording(tmp_path / 'data')
    untouched = (data / 'take_0.mcap').read_bytes()
    with ChatStandIn(model()) as server:
        run(data, '--server', server.url)
        asked = len(server.requests)
        run(data, '--server', server.url)
        assert len(server.requests) == asked
    [labels] = labels_of(data)
    assert (labels.goal, labels.plan) == ('tidy up', ['pick up the red cube', COMMAND])
    assert [(subtask.paraphrases, subtask.rationale) for subtask in labels.subtasks] == [
        (['grab the red cube'], WHY),
        (['place the red cube into the blue cup'], WHY),
    ]
    assert labels.origins['commands'] == "the operator's marks; the model stand-in"
    assert (data / 'take_0.mcap').read_bytes() == untouched


@pytest.mark.parametrize(
    ('changes', 'why'),
    [
        ({'Which': 'A'}, 'could not be told from'),
        ({'What': 'Answer with one short command in the imperative'}, 'echoes the question'),
        ({'What': 'put put put put put put'}, 'repeats itself'),
        ({'What': 'put it \ud83d down'}, 'not a plain statement'),
    ],
)
def test_words_that_fail_a_check_are_left_out(tmp_path, changes, why):
    data = recording(tmp_path / 'data')
    with ChatStandIn(model(**changes)) as server:
        run(data, '--server', server.url)
    [labels] = labels_of(data)
    assert labels.subtasks[1].command == '' and labels.plan == []
    assert why in labels.left_out['commands from frame 30 to 60']


def test_a_run_goes_on_from_where_the_server_failed(tmp_path):
    data = recording(tmp_path / 'data', count=2)
    with ChatStandIn(model(**{'and why': Reply(401, 'no')})) as server:
        report = run(data, '--server', server.url)
    assert report.status == 1 and 'take_0 is unfinished' in report.text
    with ChatStandIn(model()) as server:
        assert run(data, '--server', server.url).values['rationales'] == 4
        assert 'Which' not in json.dumps([request.body for request in server.requests])


def test_corrections_outlive_every_rerun(tmp_path):
    data = recording(tmp_path / 'data')
    words = data / 'hivla_labels/for_take_0.yaml'
    with ChatStandIn(model()) as server:
        run(data, '--server', server.url)
        text = words.read_text().replace(f'command: {COMMAND}', 'command: wipe the table')
        words.write_text(text.replace('\n  - grab the red cube', ''))
        for more in ([], ['--redo'], []):
            run(data, '--server', server.url, *more)
    [labels] = labels_of(data)
    assert labels.plan[1] == 'wipe the table' and labels.origins['commands'] == EDITED
    assert not any(subtask.paraphrases for subtask in labels.subtasks)


def test_a_correction_outlives_the_arrays_and_a_run_that_is_under_way(tmp_path):
    run(data := recording(tmp_path / 'data'))
    words = data / 'hivla_labels/for_take_0.yaml'

    def edit_and_reply(body):
        words.write_text(words.read_text().replace('goal: tidy up', 'goal: clear up'))
        return model()(body)

    with ChatStandIn(edit_and_reply) as server:
        assert 'edited meanwhile' in run(data, '--server', server.url).text
    words.with_suffix('.safetensors').unlink()
    for more in ([], ['--redo']):
        run(data, *more)
    assert labels_of(data)[0].goal == 'clear up'


def test_a_later_run_reads_the_grippers_as_the_first_was_told_to(tmp_path):
    data = tmp_path / 'data'
    data.mkdir()
    episode = aloha_episode(gripper_convention='as_recorded', gripper_stops={})
    importing.write_episode(episode, data / 'take_0.mcap')
    made = []
    for more in (['--closed-at', 'high'], [], ['--redo']):
        run(data, '--rig', 'stationary', *more)
        made.append(labels_of(data)[0].movements)
    assert made[0] == made[1] != made[2]


def test_an_hdf5_file_gets_movements_from_a_rig_and_its_goal_from_a_model(tmp_path):
    file = write_aloha_file(tmp_path / 'some_folder/episode_0.hdf5', 'main')
    assert run(file).values['goals'] == 0
    run(file, '--rig', 'stationary')
    with ChatStandIn(model()) as server:
        run(file.parent, '--server', server.url, '--review', tmp_path / 'review')
    [labels] = labels_of(file)
    assert labels.goal == COMMAND and len(labels.movements) == 60
    assert '--calibrate' in labels.left_out['gripper_points in cam_high']
    with av.open(str(tmp_path / 'review/for_episode_0.mp4')) as video:
        assert len(list(video.demux())) > 20


def test_a_kept_demonstration_succeeded_but_a_converted_one_has_no_verdict(
    tmp_path, monkeypatch, rig
):
    human = np.ones(60, bool)
    assert run(recording(tmp_path / 'converted', by_human=human)).values['verdicts'] == 0
    with_rig = {'rig': rig.model_dump(mode='json')}
    monkeypatch.setattr(importing, 'validate', lambda _, values, name: Header(**values, **with_rig))
    assert run(recording(tmp_path / 'shown', by_human=human)).values['verdicts'] == 2
    assert run(recording(tmp_path / 'run', by_human=~human)).values['verdicts'] == 0


def test_in_a_run_only_the_operators_rulings_are_verdicts(tmp_path, monkeypatch):
    status = TaskStatus(
        state='finished',
        outcome='done',
        commands=('a', 'b', 'b', 'c'),
        results=(False, False, True, True),
        rulings=(False, False, True, None),
    )
    ending = Message(
        topics.TASK_STATUS.name, 3 * cdr.GIGA, cdr.write_text(status.model_dump_json())
    )
    messages = importing._messages
    monkeypatch.setattr(importing, '_messages', lambda episode: [*messages(episode), ending])
    run(data := recording(tmp_path / 'run', subtasks=np.repeat(['', *'abc'], 15).tolist()))
    assert [each.succeeded for each in labels_of(data)[0].subtasks] == [None, False, True, None]


def test_a_camera_is_calibrated_from_the_pages_pictures(tmp_path, rig):
    data, page, clicks = recording(tmp_path / 'data'), tmp_path / 'page.html', tmp_path / 'c.json'
    run(data, '--rig', 'stationary', '--calibrate', 'cam_high', '--out', page)
    tips = hands(rig, open_dataset(data)[0].states)[0]
    pixels = Projection(rig).pixels('cam_high', None, tips) / 10
    shown = re.findall(
        r'data-episode="(\w+)" data-frame="(\d+)" data-arm="(\w+)"', page.read_text()
    )
    made = [
        {
            'episode': name,
            'frame': int(frame),
            'arm': arm,
            'pixel': pixels[int(frame), int(arm == 'right')].tolist(),
        }
        for name, frame, arm in shown
    ]
    clicks.write_text(json.dumps({'version': 1, 'camera': 'cam_high', 'clicks': made}))
    run(data, '--rig', 'stationary', '--clicks', clicks, '--out', tmp_path / 'rig.yaml')
    found = load_rig(str(tmp_path / 'rig.yaml')).cameras['cam_high']
    assert found.position == pytest.approx(rig.cameras['cam_high'].position, abs=0.002)
    assert found.measured


def test_bad_input_is_refused_and_leaves_nothing(tmp_path, monkeypatch):
    data = recording(tmp_path / 'data')
    for words, told in [
        (['--camera', 'top'], 'Choose from: cam_high'),
        (['--gripper-joint', 'claw'], 'no joint'),
        (['--objects', 'cube'], 'needs a model'),
        (['--out', tmp_path / 'new'], 'for --calibrate'),
        (['--review', tmp_path], 'already exists'),
        (['--calibrate', 'cam_high', '--out', tmp_path / 'p'], 'Give --rig'),
        (['--calibrate', 'cam_left_wrist', '--rig', 'twin', '--out', tmp_path / 'p'], 'fixed'),
    ]:
        with pytest.raises(BadInputError, match=told):
            run(data, *words)
    with label._only_writer(data), pytest.raises(BadInputError, match='Wait for it'):
        run(data)
    monkeypatch.setattr(os, 'access', lambda *_: False)
    with pytest.raises(BadInputError, match='cp -rs'):
        run(data)
    assert [path.name for path in data.iterdir()] == ['take_0.mcap']
