import pytest
import torch
from safetensors.numpy import load_file
from small_dataset import write_dataset

from hivla_ros.agent.loading import load_detector, load_planner
from hivla_ros.contract.settings import PRETRAINED, make_settings
from hivla_ros.learning.reasoning import point_loss
from hivla_ros.policy.engines import load_policy
from hivla_ros.sim.tasks import PLACEMENTS


def test_a_point_is_shared_among_the_cells_around_it():
    logits = torch.zeros(2, 4 * 3 + 1, requires_grad=True)
    point_loss(logits, torch.tensor([[0.5, 0.5], [torch.nan, torch.nan]]), (4, 3)).backward()
    assert (logits.grad < 0).nonzero().tolist() == [[0, 5], [0, 6], [1, 12]]


def test_the_twin_recipe_gives_a_policy_with_no_reasoning_in_it(hivla, tmp_path, rig):
    status, result, _ = hivla('train', '--out', 'new', '--steps', 2)
    assert status == 0 and {'phase', 'geometry'} < result['losses'].keys()
    manifest = load_policy(tmp_path / 'new').manifest
    manifest.check_against(rig)
    assert manifest.commands == load_policy(PRETRAINED / 'policy').manifest.commands
    assert {'put the pen in the bowl', *PLACEMENTS} < set(manifest.commands)
    weights = load_file(tmp_path / 'new/weights.safetensors')
    assert {name.split('.')[0] for name in weights} == {'perception', 'head'}
    assert weights.keys() == load_file(PRETRAINED / 'policy/weights.safetensors').keys()


@pytest.mark.parametrize('role', ['planner', 'detector'])
def test_an_adapter_recipe_gives_what_its_node_loads(hivla, tmp_path, rig, role):
    assert hivla('train', '--model', role, '--out', 'new', '--steps', 1)[0] == 0
    weights = load_file(tmp_path / 'new/weights.safetensors')
    assert weights.keys() == load_file(PRETRAINED / role / 'weights.safetensors').keys()
    assert all(tensor.any() for name, tensor in weights.items() if 'lora_B' in name)
    settings = make_settings({f'{role}.adapter': str(tmp_path / 'new')})
    model = (
        load_planner(settings, rig, list(PLACEMENTS))
        if role == 'planner'
        else load_detector(settings, rig)
    )
    assert model.cameras == ['cam_high']


def test_a_joint_that_never_moved_stays_put(hivla, tmp_path):
    write_dataset(tmp_path / 'data')
    assert hivla('train', 'data', '--out', 'new', '--steps', 60)[0] == 0
    _, result, _ = hivla('replay', 'data', '--policy', 'new')
    assert result['error_per_joint']['idle'] == 0
    assert result['error_per_joint']['lift'] < result['error_if_holding_still']['lift'] / 4


def test_a_policy_trained_with_a_prefix_keeps_it_and_goes_on_from_it(hivla, tmp_path):
    write_dataset(tmp_path / 'data')
    assert hivla('train', 'data', '--out', 'new', '--steps', 30, '--prefix')[0] == 0
    policy, stored = load_policy(tmp_path / 'new'), load_file(tmp_path / 'new/samples.safetensors')
    slots, joints = policy.manifest.max_prefix, len(policy.joints)
    prefix = stored['state'][-1, joints:].reshape(slots, joints + 1)[:, :-1]
    assert slots and stored['chunk'][-1, :slots] == pytest.approx(prefix)
    assert load_file(tmp_path / 'new/weights.safetensors')['head.from_prefix.weight'].any()


def test_a_physical_recording_trains_exports_and_replays(hivla, real_data):
    data = real_data / 'agilex-bimanual-v21'
    assert hivla('train', data, '--out', 'trained', '--steps', 200)[0] == 0
    assert hivla('export', '--policy', 'trained', '--engine', 'openvino', '--out', 'fast')[0] == 0
    status, result, _ = hivla('replay', data, '--policy', 'fast', '--engine', 'openvino')
    assert (status, result['frames'], len(result['error_per_joint'])) == (0, 398, 14)
    assert (
        sum(result['error_per_joint'].values()) < sum(result['error_if_holding_still'].values()) / 2
    )
    status, result, _ = hivla('run', 'wave', '--policy', 'fast')
    assert status == 2 and 'does not fit the rig' in result['error']
