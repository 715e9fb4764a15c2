"""The stored checkpoints, and the actions in their samples, come from the real LeRobot."""

import functools
import json
import os
import pickle
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file, save_file
from small_checkpoints import OPTIONS, STATED, STORED, settings_for, small_rig, write_all

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.policy.foreign.original_act import read_statistics
from hivla_ros.policy.foreign.samples import read_samples
from hivla_ros.policy.foreign.staged import load_network
from hivla_ros.policy.foreign.statistics import normalise, scaling, unnormalise
from hivla_ros.policy.history import History
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.naming import ALOHA_JOINTS
from hivla_ros.policy.opening import describe_policy, open_policy

RIG = small_rig()


def loaded(name, engine='openvino', root=STORED):
    network = load_network(root / name / 'exported', engine, 1, 1.0)
    return network, read_samples(root / name / 'exported/samples.safetensors', network.manifest)


@pytest.mark.parametrize('engine', ['openvino', 'onnxruntime'])
@pytest.mark.parametrize('name', OPTIONS)
def test_we_give_lerobots_actions(name, engine):
    network, samples = loaded(name, engine)
    assert network.errors(samples).max() < 1e-4
    (seen, chunk), (other, _) = samples
    changes = [{'images': other.images}, {'joints': other.joints}]
    changes += [{'noise': other.noise}] * (name != 'act')
    changes += [{'command': other.command}] * (name == 'smolvla')
    changes += [{'earlier': ()}] * ('diffusion' in name)
    for change in changes:
        assert np.abs(network.infer(replace(seen, **change)) - chunk).max() > 3e-4, list(change)


@pytest.mark.parametrize('name', ['act', 'diffusion'])
def test_cameras_on_threads_of_their_own_give_the_same_actions_and_errors(name):
    network = load_network(STORED / name / 'exported', 'openvino', 2, 1.0)
    samples = loaded(name)[1]
    assert len(network._copies) == 1
    seen = samples[0].observation
    for camera, image in seen.images.items():
        with pytest.raises(BadInputError, match=f'{camera} gives pictures of shape'):
            network.infer(replace(seen, images=seen.images | {camera: image[1:]}))
        assert network.errors(samples).max() < 1e-4


@pytest.mark.skipif('LEROBOT_PYTHON' not in os.environ, reason='LEROBOT_PYTHON is not set')
@pytest.mark.parametrize('name', OPTIONS)
def test_a_fresh_export_gives_lerobots_actions(name, tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    write_all(os.environ['LEROBOT_PYTHON'], tmp_path, {name: OPTIONS[name]})
    network, samples = loaded(name, root=tmp_path)
    assert network.errors(samples).max() < 1e-4


def test_only_what_has_changed_is_computed_again():
    network, [(seen, chunk), (other, _)] = loaded('smolvla')
    calls = []

    def counted(stage, graph, inputs):
        calls.append(stage)
        return graph(inputs)

    network.graphs = {s: functools.partial(counted, s, g) for s, g in network.graphs.items()}

    def counts(observation):
        calls.clear()
        return network.infer(observation), (calls.count('camera_0'), calls.count('command'))

    assert counts(seen)[1] == (2, 1)
    again, cost = counts(replace(seen, images={n: x.copy() for n, x in seen.images.items()}))
    assert cost == (0, 0) and np.abs(again - chunk).max() < 1e-4
    seen.images['cam_high'][-1, -1, -1] ^= 1  # In place, as in a buffer that is used again.
    assert counts(seen)[1] == (1, 0)
    assert counts(replace(seen, command=other.command))[1] == (0, 1)


def test_a_history_holds_observations_one_step_apart_or_nothing():
    history, seen = History(3, rate=25), [Observation({}, np.array([n]), '') for n in range(9)]
    for tick in range(8):
        history.add(tick / 50, seen[tick])
    assert [moment.joints[0] for moment in history.complete(0.16, seen[8]).earlier] == [4, 6]
    assert history.complete(0.5, seen[8]) is None
    assert History(1, 50).complete(0.0, seen[0]).earlier == []


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    """ACT's, beside a Python that answers as LeRobot's did, and notes each time that it is run."""
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))
    folder = shutil.copytree(STORED / 'act/checkpoint', tmp_path / 'run/pretrained_model')
    (folder / 'model.safetensors').touch()
    (tmp_path / 'python').write_text(
        f'#!{sys.executable}\n'
        'import json, pathlib, shutil, sys\n'
        f'open({str(tmp_path / "runs")!r}, "a").write("x")\n'
        'job = pathlib.Path(sys.argv[-1])\n'
        'out = json.loads(job.read_text())["out"]\n'
        f'shutil.copytree({str(STORED / "act/exported")!r}, out, dirs_exist_ok=True)\n'
        'job.write_text(json.dumps({"chunk_length": 100, "camera_graphs": ["camera_0"] * 2}))\n'
    )
    (tmp_path / 'python').chmod(0o755)
    return folder


def settings_of(checkpoint, **foreign):
    foreign = {'lerobot_python': str(checkpoint.parents[1] / 'python')} | foreign
    return settings_for(checkpoint.parent, **foreign)


def test_a_checkpoint_is_exported_on_first_use_and_again_when_it_changes(checkpoint, tmp_path):
    describe_policy(settings_of(checkpoint), RIG)
    assert not (tmp_path / 'runs').exists()
    open_policy(settings_of(checkpoint), RIG)
    open_policy(settings_of(checkpoint, lerobot_python='gone'), RIG)
    assert (tmp_path / 'runs').read_text() == 'x'
    (checkpoint / 'model.safetensors').write_text('trained on')
    with pytest.raises(BadInputError, match='needs LeRobot.*pip install'):
        describe_policy(settings_of(checkpoint, lerobot_python='gone'), RIG)
    (tmp_path / 'python').write_text(f'#!{sys.executable}\nimport lerobot_is_absent')
    with pytest.raises(BadInputError, match="LeRobot failed: Module.*'lerobot_is_absent'"):
        open_policy(settings_of(checkpoint), RIG)
    assert len(list(tmp_path.glob('cache/hivla_ros/policies/*'))) == 1, 'and nothing half made'


def test_a_hub_name_is_fetched_without_any_pickle_or_code(checkpoint, tmp_path, monkeypatch):
    def download(name, allow_patterns, local_files_only=False):
        if local_files_only or name != 'lab/act':
            raise OSError('404')
        assert allow_patterns == ['*.json', '*.safetensors', 'tokenizer/*']
        return checkpoint

    monkeypatch.setattr('huggingface_hub.snapshot_download', download)
    monkeypatch.chdir(tmp_path)
    assert open_policy(settings_for('lab/act', lerobot_python='python'), RIG).rate == 50
    with pytest.raises(BadInputError, match='cannot be downloaded: 404'):
        describe_policy(settings_for('lab/other'), RIG)
    with pytest.raises(BadInputError, match='is not a policy'):
        describe_policy(settings_for('run/mistyped'), RIG)


def in_rig_units(sample, cameras=None):
    seen, chunk = sample.observation, sample.chunk.copy()
    joints, grippers = seen.joints.astype(float), [6, 13]
    joints[grippers] = 0.6197 + 1.0017 * joints[grippers]
    chunk[:, grippers] = 0.6197 + 1.0017 * chunk[:, grippers].clip(0, 1)
    images = {(cameras or {}).get(name, name): image for name, image in seen.images.items()}
    return Observation(images, joints, seen.command), chunk


def test_cameras_and_grippers_are_converted_both_ways(checkpoint):
    policy = open_policy(settings_of(checkpoint, cameras={'cam_high': 'cam_low'}), RIG)
    seen, expected = in_rig_units(loaded('act')[1][0], {'cam_high': 'cam_low'})
    assert policy.cameras == ['cam_low', 'cam_left_wrist']
    assert np.abs(policy.infer(seen) - expected).max() < 1e-4


@pytest.mark.parametrize(
    ('stated', 'message'),
    [
        (dict.fromkeys(STATED, '') | {'rate': 0}, 'joints.*gripper.*rate.*foreign.command'),
        ({'gripper': 'servo_angle'}, 'centre the state of left_gripper on 0.374'),
        ({'gripper': '2.0'}, 'outside 2'),
        ({'joints': 'left_waist'}, 'has 14 joints.*names 1'),
        ({'joints': [*ALOHA_JOINTS[:-1], 'tail']}, 'its joints are'),
        ({'cameras': 'cam_high=top'}, 'its camera top is not among'),
        ({'cameras': 'top=cam_high'}, 'has no camera top'),
        ({'cameras': 'cam_high=cam_left_wrist'}, 'used twice'),
        ({'cameras': 'a=b=c'}, 'lacks a comma'),
    ],
)
def test_what_is_unstated_or_does_not_fit_is_refused(checkpoint, stated, message):
    with pytest.raises(BadInputError, match=message):
        describe_policy(settings_of(checkpoint, **stated), RIG)


def test_a_camera_of_another_size_is_refused(checkpoint, rig):
    with pytest.raises(BadInputError, match='cam_high of 96x64'):
        describe_policy(settings_of(checkpoint), rig)


@pytest.mark.parametrize(
    ('change', 'message'),
    [
        (lambda found: {}, 'expected the statistics action.mean and action.std.*found none'),
        (lambda found: {f'so100.{k}': v for k, v in found.items()}, 'found so100.action.max'),
        (lambda found: found | {'action.std': found['action.std'][:6]}, 'they have 14 and 6'),
        (lambda found: found | {'action.std': found['action.std'] * np.nan}, 'NaN'),
        (lambda found: found | {'action.std': found['action.std'] * 0}, 'none of them varies'),
        (lambda found: found | {'action.mean': found['action.mean'] * 57.3}, 'in radians'),
    ],
)
def test_wrong_statistics_are_refused(checkpoint, change, message):
    [path] = checkpoint.glob('*unnormalizer*')
    save_file(change(load_file(path)), path)
    with pytest.raises(BadInputError, match=message):
        describe_policy(settings_of(checkpoint), RIG)


@pytest.mark.parametrize(
    ('file', 'old', 'new', 'message'),
    [
        ('config.json', '"act"', '"pi0"', "a 'pi0' policy"),
        ('config.json', '"input_features"', '"inputs"', "'input_features' is missing"),
        ('policy_preprocessor.json', '"registry_name": "device', '"class": "x', 'code of its own'),
        ('policy_preprocessor.json', '"policy_preprocessor_step', '"../step', 'state_file'),
        ('policy_postprocessor.json', '_step_0', '_step_9', 'cannot be read'),
        ('policy_postprocessor.json', '', None, 'migrate_policy_normalization'),
    ],
)
def test_a_checkpoint_that_we_cannot_export_is_refused(checkpoint, file, old, new, message):
    path = checkpoint / file
    path.unlink() if new is None else path.write_text(path.read_text().replace(old, new))
    with pytest.raises(BadInputError, match=message):
        describe_policy(settings_of(checkpoint), RIG)


@pytest.mark.parametrize(('mode', 'as_in_training'), [('MEAN_STD', 0), ('MIN_MAX', -1)])
def test_a_joint_that_never_moved_stays_put(mode, as_in_training):
    found = {'a.mean': [1, 0.3], 'a.std': [2, 0], 'a.min': [-1, 0.3], 'a.max': [3, 0.3]}
    by = scaling(found, 'a', mode, 2, 'test')
    assert normalise(np.array([2, 0.31]), by).tolist() == [0.5, as_in_training]
    assert unnormalise(np.array([0.5, 7.0]), by).tolist() == [2, 0.3]


def test_the_training_data_gives_the_conventions_and_tells_of_the_twin(checkpoint, tmp_path):
    order, meta = ALOHA_JOINTS[7:] + ALOHA_JOINTS[:7], tmp_path / 'data/meta'
    features = {key: {'names': order} for key in ('action', 'observation.state')}
    stops = {'left_gripper': {'closed': 0.0, 'open': 1.0}}
    note = {'simulated': True, 'grippers': 'servo_angle', 'gripper_stops': stops}
    meta.mkdir(parents=True)
    (meta / 'info.json').write_text(json.dumps({'fps': 30, 'features': features}))
    (meta / 'hivla.jsonl').write_text(json.dumps(note) + '\n')
    (checkpoint / 'train_config.json').write_text(
        json.dumps({'dataset': {'root': str(meta.parent)}})
    )
    settings = settings_of(checkpoint, gripper='', joints='', rate=0)
    about = describe_policy(settings, RIG)
    assert (about.rate, about.joints) == (30, order)
    with pytest.raises(BadInputError, match='only on the twin'):
        describe_policy(settings, RIG.model_copy(update={'hardware': True}))


class Touching:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), 'w')


@pytest.mark.parametrize('protocol', [3, 4, 5])
def test_acts_pickled_statistics_are_read_and_nothing_in_them_runs(tmp_path, protocol):
    path, values = tmp_path / 'dataset_stats.pkl', np.linspace(0.1, 0.9, 14, dtype=np.float32)
    stored = {f'{kind}_{name}': values for kind in ('qpos', 'action') for name in ('mean', 'std')}
    path.write_bytes(pickle.dumps(stored | {'example_qpos': np.zeros((400, 14))}, protocol))
    assert read_statistics(path)['qpos.std'].tolist() == values.tolist()
    (tmp_path / 'policy_best.ckpt').touch()
    with pytest.raises(BadInputError, match='does not name its cameras'):
        describe_policy(settings_for(tmp_path), RIG)
    settings = settings_for(tmp_path, cameras='top=cam_high,cam_low', lerobot_python=sys.executable)
    assert describe_policy(settings, RIG).cameras == ['cam_high', 'cam_low']
    path.write_bytes(pickle.dumps(stored | {'note': Touching(tmp_path / 'ran')}, protocol))
    with pytest.raises(BadInputError, match='it would run'):
        describe_policy(settings, RIG)
    assert not (tmp_path / 'ran').exists()


def write_skills(folder, *skills):
    (folder / 'skills.yaml').write_text(yaml.safe_dump({'version': 1, 'skills': list(skills)}))
    return settings_for(folder / 'skills.yaml')


def test_each_skill_answers_to_its_own_command_in_the_rigs_order_and_one_rate(tmp_path):
    shutil.copytree(STORED / 'act/exported', tmp_path / 'wave')
    mirrored = {'joints': ','.join(ALOHA_JOINTS[7:] + ALOHA_JOINTS[:7]), 'rate': 25}
    skills = [{'command': 'wave', 'policy': 'wave'}, {'command': 'wave back', 'policy': 'wave'}]
    settings = write_skills(tmp_path, skills[0], skills[1] | mirrored)
    assert describe_policy(settings, RIG).commands == ['wave', 'wave back']
    policy, (seen, expected) = open_policy(settings, RIG), in_rig_units(loaded('act')[1][0])
    assert np.abs(policy.infer(replace(seen, command='wave')) - expected).max() < 1e-4
    slow = policy.infer(replace(seen, command='wave back', joints=np.roll(seen.joints, 7)))
    assert len(slow) == 199 and np.abs(slow[::2] - np.roll(expected, 7, 1)).max() < 1e-4
    with pytest.raises(HivlaError, match='No skill is named'):
        policy.infer(seen)
    with pytest.raises(BadInputError, match='two skills'):
        describe_policy(write_skills(tmp_path, skills[0], skills[0]), RIG)
    with pytest.raises(BadInputError, match="The skill 'bow': nowhere is not a policy"):
        describe_policy(write_skills(tmp_path, {'command': 'bow', 'policy': 'nowhere'}), RIG)


def test_the_stored_checkpoints_stay_small():
    assert sum(path.stat().st_size for path in STORED.rglob('*') if path.is_file()) < 3e6
