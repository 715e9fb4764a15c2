import csv
import dataclasses
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file
from small_dataset import aloha_episode, write_dataset
from small_samples import small_trainer

from hivla_ros.cli.main import main
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.labels import Box, Labels, Subtask
from hivla_ros.learning import checkpoints, policy_training, saving
from hivla_ros.learning.batches import Batches
from hivla_ros.learning.fitting import Run, split_by_episode
from hivla_ros.learning.recipe import Recipe
from hivla_ros.learning.recorded_policy import prepare, train_recorded_policy
from hivla_ros.learning.samples import texts_of
from hivla_ros.learning.team import Team
from hivla_ros.policy.engines import load_policy
from hivla_ros.policy.manifest import read_manifest
from hivla_ros.policy.network import Units

TINY = ['--set', 'image_size=32x16', '--set', 'batch=4']


@pytest.fixture
def train(tmp_path, monkeypatch, capsys):
    """The command in this process, without its slow last step. Returns its status and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(policy_training, 'export_graph', lambda folder: None)
    monkeypatch.setattr('signal.signal', lambda *_: None)
    write_dataset(tmp_path / 'data')
    return lambda *words: (main(['train', *map(str, words)]), capsys.readouterr().err)


def same_weights(*folders):
    first, second = (load_file(folder / 'weights.safetensors') for folder in folders)
    return all((first[name] == second[name]).all() for name in first)


def interrupt_after(monkeypatch, count):
    store, stored = checkpoints.store, []

    def interrupting(*arguments):
        stored.append(store(*arguments))
        if len(stored) == count:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, 'store', interrupting)


@pytest.mark.parametrize(('head', 'checkpoint'), [('direct', 3), ('direct', 6), ('flow', 5)])
def test_a_resumed_run_ends_with_the_same_bits(train, tmp_path, monkeypatch, head, checkpoint):
    words = ['data', '--steps', 4, *TINY, '--set', f'head={head}', '--set', 'colour_jitter=0.2']
    assert train(*words, '--out', 'whole')[0] == 0
    interrupt_after(monkeypatch, checkpoint)
    assert train(*words, '--out', 'cut', '--checkpoint-seconds', 0)[0] == 1
    assert not same_weights(tmp_path / 'whole', tmp_path / 'cut')
    assert 'Add --resume' in train(*words, '--out', 'cut')[1]
    assert 'began with seed 0' in train(*words, '--out', 'cut', '--resume', '--seed', 1)[1]
    assert train(*words, '--out', 'cut', '--resume')[0] == 0
    assert same_weights(tmp_path / 'whole', tmp_path / 'cut')
    curves = [
        [row['action'] for row in csv.DictReader((tmp_path / name / 'curves.csv').open())]
        for name in ('whole', 'cut')
    ]
    assert curves[0] == curves[1] and len(curves[0]) == 8
    assert not (tmp_path / 'cut/training').exists()
    assert 'no unfinished run' in train(*words, '--out', 'cut', '--resume')[1]


def test_a_kill_while_saving_leaves_the_last_policy_and_a_live_run_is_left_alone(
    train, tmp_path, monkeypatch
):
    words, saves = ['data', '--steps', 3, *TINY, '--out', 'cut', '--checkpoint-seconds', 0], []
    save_samples = saving._save_samples

    def killed_the_second_time(*arguments):
        if saves:
            saves.append(train(*words, '--resume'))
            raise KeyboardInterrupt
        saves.append(save_samples(*arguments))

    monkeypatch.setattr(saving, '_save_samples', killed_the_second_time)
    assert train(*words)[0] == 1
    assert saves[1][0] == 2 and 'is being trained' in saves[1][1]
    assert load_policy(tmp_path / 'cut', 'torch').parity_error < 1e-5


def test_a_cache_that_cannot_fit_is_refused_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr('shutil.disk_usage', lambda _: SimpleNamespace(free=1000))
    with pytest.raises(BadInputError, match='head_steps=0'):
        small_trainer(tmp_path / 'a').train()
    small_trainer(tmp_path / 'b', head_steps=0).train()


def test_a_joint_that_moves_very_little_keeps_its_size(tmp_path):
    episode = aloha_episode(0, 6)
    episode = dataclasses.replace(episode, actions=episode.actions / 200)
    source, table = prepare([episode], [None], 'data', Recipe(), Run(tmp_path))
    units = Units(source.manifest(table.columns, np.arange(6), False, None))
    state, chunk = (torch.tensor(np.array(table.columns[name])) for name in ('state', 'chunk'))
    torch.testing.assert_close(units.chunk(units.scaled(chunk, state), state), chunk)


def test_a_damaged_checkpoint_is_named_and_kept(train, tmp_path, monkeypatch):
    words = ['data', '--steps', 3, *TINY, '--out', 'cut']
    interrupt_after(monkeypatch, 1)
    train(*words, '--checkpoint-seconds', 0)
    path = tmp_path / 'cut/training/whole.safetensors'
    path.write_bytes(path.read_bytes()[:-9])
    assert 'whole.safetensors is damaged' in train(*words, '--resume')[1]
    assert path.exists()


@pytest.mark.parametrize(
    ('words', 'message'),
    [
        (['--set', 'haed=flow'], "Did you mean 'head'"),
        (['--set', 'choice=off'], 'choice does not apply to the direct head'),
        (['--set', 'text_layers=2'], 'text_layers applies only to a VLM'),
        (['--set', 'image_size=100x100'], 'multiples of 8'),
        (['--set', 'rounds=1'], 'only to training on the twin'),
        (['--set', 'grounding_steps=5'], 'needs points'),
        (['--set', 'head=flow', '--set', 'reasoning_dropout=0.1'], 'no reasoning to drop'),
        (['--model', 'planner', '--prefix'], 'prefix applies only to a policy'),
    ],
)
def test_a_bad_recipe_is_refused_before_anything_is_written(train, tmp_path, words, message):
    status, errors = train('data', '--out', 'new', *words)
    assert status == 2 and message in errors
    assert not (tmp_path / 'new').exists()


def test_the_twin_recipe_learns_any_scene_and_resumes_in_a_round(train, tmp_path, monkeypatch):
    words = ['--scene', 'fruit', '--steps', 2, *TINY, '--set', 'rounds=1', '--prefix']
    words += ['--set', 'grounding_steps=1', '--checkpoint-seconds', 0]
    assert train(*words, '--out', 'whole')[0] == 0
    assert any('lime' in command for command in read_manifest(tmp_path / 'whole').commands)
    interrupt_after(monkeypatch, 6)
    assert train(*words, '--out', 'cut')[0] == 1
    assert (tmp_path / 'cut/training/round_1.safetensors').exists()
    assert train(*words, '--out', 'cut', '--resume')[0] == 0
    assert same_weights(tmp_path / 'whole', tmp_path / 'cut')


def test_two_processes_under_torchrun_train_one_policy(tmp_path):
    """Each process saves what it holds, and the two must agree though their batches differ."""
    write_dataset(tmp_path / 'data')
    (tmp_path / 'both.py').write_text("""
import os, sys, torch
from hivla_ros.cli.main import main
from hivla_ros.learning.policy_training import PolicyTrainer
def finish(trainer):
    torch.save(trainer.objective.state_dict(), f'rank{os.environ["RANK"]}.pt')
    return trainer._report
PolicyTrainer.finish = finish
sys.exit(main())
""")
    launcher = [sys.executable, '-m', 'torch.distributed.run', '--standalone']
    launcher += ['--local-addr', '127.0.0.1', '--nproc-per-node', '2', 'both.py']
    done = subprocess.run(
        [*launcher, 'train', 'data', '--out', 'new', '--steps', '3', '--set', 'head=flow', *TINY],
        cwd=tmp_path,
        env=os.environ | {'GLOO_SOCKET_IFNAME': 'lo'},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count('head 3/3') == done.stdout.count('losses') == 1
    first, second = (torch.load(tmp_path / f'rank{rank}.pt') for rank in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    saved = load_file(tmp_path / 'new/weights.safetensors')
    assert (saved['queries'] == first['network.queries'].numpy()).all()


@given(st.integers(1, 40), st.integers(1, 9), st.integers(1, 3))
def test_a_pass_shows_each_row_once_across_the_processes(count, size, processes):
    loaders = [
        Batches(None, 2 * np.arange(count), size, 7, Team(rank, processes))
        for rank in range(processes)
    ]
    rows = np.concatenate([loader.rows(step) for step in range(2 * count) for loader in loaders])
    for epoch in (rows[:count], rows[count : 2 * count]):
        assert sorted(epoch) == list(range(0, 2 * count, 2))


@given(st.integers(1, 500), st.floats(0, 0.5))
def test_the_held_out_share_is_kept_and_never_takes_the_first_episode(count, share):
    held_out = split_by_episode(np.arange(count), share)
    assert not held_out[0] and abs(held_out.sum() - count * share) <= 1


def test_held_out_episodes_reach_neither_the_batches_nor_the_statistics(tmp_path):
    episodes = [aloha_episode(index, 6) for index in range(4)]
    episodes[3] = dataclasses.replace(episodes[3], actions=episodes[3].actions + 1000)
    recipe = Recipe(validation=0.25, image_size=(32, 16), batch=6).with_steps(4)
    run = Run(tmp_path)
    source, table = prepare(episodes, [None] * 4, 'data', recipe, run)
    policy_training.PolicyTrainer(source, table, recipe, run).train()
    assert max(read_manifest(tmp_path).statistics.action_scale) < 2
    for row in csv.DictReader((tmp_path / 'curves.csv').open()):
        assert float(row['action']) < 100 < 999 < float(row['held_out_error'])


def test_labels_give_wordings_and_reasoning_and_keep_failures_out(tmp_path):
    subtasks = [
        Subtask(0, 20, 'get it', ['fetch it'], 'It is far.'),
        Subtask(20, 30, 'drop it', succeeded=False),
    ]
    labels = Labels(
        'tidy up', subtasks, ['left arm: move up 1 cm'] * 30,
        {'cam_high': np.tile(np.float32([[32, 12], [np.nan] * 2]), (30, 1, 1))},
        {'cam_high': {0: [Box('cube', (0, 0, 16, 24))]}}, ['left', 'right'],
    )  # fmt: skip
    episodes = [aloha_episode(0, 30), aloha_episode(1, 30)]
    source, table = prepare(episodes, [labels, None], 'data', Recipe(head='flow'), Run(tmp_path))
    assert len(table) == 50 and 'get it' in source.commands and 'fetch it' not in source.commands
    assert 'drop it' not in source.commands
    assert {'reach', 'get it', 'fetch it'} < set(texts_of(table.columns['command'][:20]))
    told = texts_of(table.columns['reasoning'])
    assert told[0].splitlines()[:3] == [
        'subtask: get it',
        'movement: left arm: move up 1 cm',
        'gripper: left 49 24',
    ]
    assert 'objects: cube 0 0 24 49' in told[0] and 'objects' not in told[1] and told[20] == ''


@pytest.mark.parametrize('head', ['direct', 'flow', 'tokens'])
def test_one_frame_still_joints_and_empty_labels_train_finitely(tmp_path, monkeypatch, head):
    monkeypatch.setattr(policy_training, 'export_graph', lambda folder: None)
    episode = aloha_episode(0, 1, subtasks=None)
    recipe = Recipe(head=head, steps=2, batch=2, image_size=(32, 16), prefix=True)
    empty = [Labels('', [Subtask(0, 1)])]
    losses = train_recorded_policy([episode], empty, 'data', recipe, Run(tmp_path))
    assert np.isfinite(list(losses.values())).all()
    chunks = load_file(tmp_path / 'samples.safetensors')['chunk']
    np.testing.assert_allclose(chunks, np.broadcast_to(episode.actions, chunks.shape), atol=1e-6)


def test_data_that_cannot_be_learned_from_is_refused_by_name(tmp_path):
    whole, lacking = aloha_episode(0, 3), aloha_episode(1, 3, cameras={'cam_high': (64, 48)})
    for episodes, labels, message in [
        ([whole, lacking], [None] * 2, 'take_1 differs .* cameras'),
        ([dataclasses.replace(whole, cameras={})], [None], 'no camera'),
        ([dataclasses.replace(whole, tasks=[''] * 3)], [None], 'no task text'),
        ([whole], [Labels('', [Subtask(0, 3, succeeded=False)])], 'marked as failed'),
    ]:  # fmt: skip
        with pytest.raises(BadInputError, match=message):
            prepare(episodes, labels, 'data', Recipe(), Run(tmp_path))


@pytest.mark.parametrize('head', ['direct', 'cvae', 'tokens', 'flow'])
def test_the_losses_make_no_tensor_on_the_wrong_device(tmp_path, head):
    """With the default device elsewhere, one that is made without naming a device fails."""
    trainer = small_trainer(tmp_path, head=head, prefix=True, colour_jitter=0.1)
    batch = policy_training.read_rows(trainer._columns(), np.arange(8), trainer.objective.encoders)
    batch['points'] = torch.rand(8, 1, 2, 2)
    with torch.device('meta'):
        assert torch.stack(list(trainer.objective.losses(batch).values())).isfinite().all()
