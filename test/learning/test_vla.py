import numpy as np
import onnx
import pytest
import torch
from safetensors.numpy import load_file
from small_samples import COMMANDS, LENGTH, SIZE, small_trainer, write_samples
from small_vlms import IMAGE_TOKEN, small_vlm, write_vlm

from hivla_ros.contract.errors import BadInputError
from hivla_ros.learning.batches import read_rows
from hivla_ros.learning.vla_objective import CANDIDATES, ChoiceHeads
from hivla_ros.policy.engines import load_policy, tensorrt_engine
from hivla_ros.policy.interface import Committed, Observation
from hivla_ros.policy.manifest import View
from hivla_ros.policy.preprocessing import FIRST_WORD
from hivla_ros.policy.vla.vlm import VlmBackbone

FAMILIES = ['smolvlm', 'qwen3_vl']


def objective_and_batch(folder, backbone='small', **options):
    if backbone != 'small':
        backbone = str(write_vlm(backbone, folder / 'base'))
    objective = small_trainer(folder / 'run', backbone=backbone, **options).objective
    columns = write_samples(folder / 'again').columns
    return objective, read_rows(columns, np.arange(64), objective.encoders)


@pytest.mark.parametrize('backbone', ['small', *FAMILIES])
@pytest.mark.parametrize('truncation', [True, False])
def test_the_expert_reads_only_the_semantic_prefix(tmp_path, backbone, truncation):
    """Without truncation the same probe must find the leak."""
    objective, batch = objective_and_batch(tmp_path, backbone, truncation=truncation)
    network = objective.network
    with torch.autocast('cpu', torch.bfloat16):
        objective.losses(batch)['action'].backward()

    def learns(weights):
        return any(weight.grad is not None and weight.grad.any() for weight in weights)

    assert learns([network.queries]) == learns(network.from_state.parameters()) == (not truncation)
    # It is truncation and not insulation: the backbone and the reasoning still get its gradient.
    assert learns(network.backbone.parameters()) and learns([objective.opener])


@pytest.mark.parametrize('backbone', ['small', 'smolvlm'])
def test_running_takes_one_pass_and_writes_no_reasoning(tmp_path, backbone):
    objective, batch = objective_and_batch(tmp_path, backbone, reasoning_dropout=0)
    lengths, spoken = [], []
    objective.network.backbone.register_forward_pre_hook(
        lambda _, inputs: lengths.append(inputs[0].shape[1])
    )
    objective.speak.register_forward_hook(lambda *_: spoken.append(True))
    with torch.autocast('cpu', torch.bfloat16):
        objective.network(batch['views'], batch['state'], batch['command'])
        points, pictures, command = 4, 4, batch['command'].shape[1]
        assert lengths == [points + (pictures + command) * (backbone != 'small')]
        objective.losses(batch)
    assert spoken
    assert not set(objective.speak.modules()) & set(objective.network.modules())


@pytest.mark.parametrize(('dropout', 'low', 'high'), [(0, 64, 64), (0.5, 20, 44)])
def test_reasoning_is_dropped_for_its_share_of_samples(tmp_path, dropout, low, high):
    objective, batch = objective_and_batch(tmp_path, reasoning_dropout=dropout)
    told = []
    objective.embed.register_forward_pre_hook(lambda _, inputs: told.append(len(inputs[0])))
    assert objective.losses(batch).keys() == {'reasoning', 'action', 'choice', 'score'}
    assert low <= sum(told) <= high


def test_only_the_best_candidate_learns_and_scores_do_not_move_it(tmp_path):
    heads = ChoiceHeads(small_trainer(tmp_path).manifest, 32)
    losses = heads(torch.randn(1, 5, 32), torch.randn(1, LENGTH, 3), torch.ones(1, LENGTH, 3))
    losses['score'].backward()
    assert heads.guess[-1].bias.grad is None
    losses['choice'].backward()
    assert heads.guess[-1].bias.grad.view(-1, CANDIDATES, 3).abs().sum((0, 2)).count_nonzero() == 1


@pytest.mark.parametrize('head', ['flow', 'diffusion', 'cvae', 'tokens'])
def test_each_head_learns_and_keeps_its_prefix(tmp_path, head):
    trainer = small_trainer(
        tmp_path, 60, head=head, head_steps=90, learning_rate=0.005, prefix=True, reasoning=False
    )
    trainer.train()
    policy, image = (
        load_policy(tmp_path, 'torch'),
        np.array(trainer._samples.columns['views'][0, 0]),
    )
    for command, lift in zip(COMMANDS, (0.2, -0.2), strict=True):
        chunk = policy.infer(Observation({'top': image}, np.zeros(3), command))
        assert chunk[:, 0].mean() == pytest.approx(lift, abs=0.06)
        assert (chunk[:, 2] == 0.25).all()
    for sway in (0.3, -0.3):
        rows = np.tile(np.float32([0.2, sway, 0.25]), (2, 1))
        seen = Observation(
            {'top': image}, np.zeros(3), COMMANDS[0], committed=Committed(rows, np.ones(2))
        )
        chunk = policy.infer(seen)
        assert (chunk[:2] == rows).all()
        assert chunk[2:, 1].mean() == pytest.approx(sway, abs=0.1)


@pytest.mark.parametrize('family', FAMILIES)
def test_the_backbone_computes_what_transformers_does(tmp_path, family):
    size, model = (32, 32) if family == 'smolvlm' else (48, 32), small_vlm(family).model
    cameras = dict.fromkeys('ab', View(size=size, crop=(0, 0, *size)))
    manifest = small_trainer(tmp_path).manifest
    ours = VlmBackbone(model, manifest.model_copy(update={'cameras': cameras, 'image_size': size}))
    views = torch.randint(256, (1, 2, size[1], size[0], 3), dtype=torch.uint8)
    pictures, words = ours.look(views), torch.tensor([[5, 9, 7]])
    padded = torch.tensor([[*(words[0, :2] + FIRST_WORD), 0, words[0, 2] + FIRST_WORD]])
    hidden, _ = ours(*ours.open(pictures, torch.zeros(1, 0, 32), padded), pictures)

    ids = torch.cat([torch.full((1, pictures.shape[2]), IMAGE_TOKEN), words], 1)
    pixels = views.permute(0, 1, 4, 2, 3) / 127.5 - 1
    if family == 'smolvlm':
        theirs = model(input_ids=ids, pixel_values=pixels)
    else:
        patches = [
            image[:, 16 * row + 8 * y :, 16 * column + 8 * x :][:, None, :8, :8].repeat(1, 2, 1, 1)
            for image in pixels[0]
            for row, column, y, x in np.ndindex(2, 3, 2, 2)
        ]
        grid = torch.tensor([[1, 4, 6]] * 2)
        places = [model.get_vision_position_ids(start, grid[0], 1, 2) for start in (0, 3)]
        theirs = model(
            input_ids=ids,
            pixel_values=torch.stack(patches).flatten(1),
            image_grid_thw=grid,
            position_ids=torch.cat([*places, torch.arange(6, 9).expand(3, -1)], 1)[:, None],
        )
    torch.testing.assert_close(hidden[:, -1], theirs.last_hidden_state[:, -1], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ('family', 'options'),
    [
        ('smolvlm', {'head': 'flow', 'prefix': True}),
        ('qwen3_vl', {'head': 'tokens', 'tuning': 'whole', 'truncation': False}),
    ],
)
def test_a_vlm_policy_runs_without_its_base_and_builds_in_tensorrt(tmp_path, family, options):
    base, out = write_vlm(family, tmp_path / 'base'), tmp_path / 'run'
    trainer = small_trainer(out, 3, backbone=str(base), layers=1, learning_rate=0.02, **options)
    trainer.train()
    trainer.finish()
    before = load_file(base / 'model.safetensors')
    assert str(tmp_path) not in (out / 'backbone.json').read_text()
    base.rename(tmp_path / 'gone')
    seen = Observation({'top': np.full((*SIZE[::-1], 3), 90, np.uint8)}, np.zeros(3), 'lift it up')
    for engine in ('onnxruntime', 'openvino'):
        policy = load_policy(out, engine)
        np.testing.assert_allclose(policy.infer(seen), trainer.policy().infer(seen), atol=0.02)
    [theirs] = [x for name, x in before.items() if name.endswith('layers.0.mlp.up_proj.weight')]
    ours = load_file(out / 'weights.safetensors')['backbone.language.layers.0.mlp.up_proj.weight']
    assert 0.005 < np.abs(ours - theirs).max() < 0.2
    graph = onnx.load(out / 'policy.onnx').graph
    assert [output.name for output in graph.output] == ['chunk']
    assert not {'Loop', 'Scan', 'If'} & {node.op_type for node in graph.node}
    assert tensorrt_engine.build(out / 'policy.onnx')


def test_a_backbone_that_cannot_be_used_is_refused_by_name(tmp_path):
    base = write_vlm('smolvlm', tmp_path / 'base')
    with pytest.raises(BadInputError, match=r'text_layers is 9, but .* has 3'):
        small_trainer(tmp_path / 'a', backbone=str(base), text_layers=9)
    (base / 'model.safetensors').write_bytes(b'cut')
    with pytest.raises(BadInputError, match='does not hold a whole model'):
        small_trainer(tmp_path / 'b', backbone=str(base))
    (base / 'config.json').write_text('{"model_type": "gpt2"}')
    with pytest.raises(BadInputError, match='is a gpt2 model'):
        small_trainer(tmp_path / 'c', backbone=str(base))
