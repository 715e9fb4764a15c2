from dataclasses import replace

import numpy as np
import pytest
from small_checkpoints import STORED, settings_for, small_rig

from hivla_ros.agent.policy_probe import probe_policy
from hivla_ros.control.execution import Execution, prefix_weights
from hivla_ros.policy.foreign.guidance import Guide
from hivla_ros.policy.foreign.manifest import Sampler, Scaling, Step, read_exported
from hivla_ros.policy.foreign.staged import Network
from hivla_ros.policy.interface import Committed, Observation
from hivla_ros.policy.opening import describe_policy, open_policy

RIG = small_rig()


@pytest.mark.parametrize('name', ['diffusion', 'diffusion_ddim', 'smolvla'])
def test_a_sampling_checkpoint_is_guided_to_its_committed_goals_in_the_rigs_units(name):
    settings = settings_for(STORED / name / 'exported')
    policy, about = open_policy(settings, RIG), describe_policy(settings, RIG)
    (traits,) = probe_policy(policy, about, settings, RIG).with_delay(0.02).traits.values()
    assert Execution(settings.controller, traits).status.method == 'rtc'
    images = {camera: np.zeros((64, 96, 3), np.uint8) for camera in policy.cameras}
    shape = read_exported(STORED / name / 'exported').sampler.noise_shape
    first, second = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
    seen = Observation(images, RIG.start_pose, 'pass the cube', noise=second)
    playing = policy.infer(replace(seen, noise=first))[:8]
    told = replace(seen, committed=Committed(playing, prefix_weights(4, 8)))
    free, guided = (np.abs(policy.infer(o)[:4] - playing[:4]).mean(0) for o in (seen, told))
    assert (guided <= free / 2).all() and free.max() > 0.01


def test_guidance_keeps_a_flow_in_the_mode_that_is_playing():
    """The exact flow for two equally likely motions: all rows at 1, or all at -1."""
    times = np.linspace(1, 0.1, 10)

    def velocity(inputs):
        sample, left = inputs['sample'], times[inputs['step'][0]]
        return {'prediction': (sample - np.tanh((1 - left) * sample.sum() / left**2)) / left}

    flow = {'clean_from_sample': 1, 'sample': 1, 'prediction': -0.1}
    steps = [Step(**flow, clean_from_prediction=-left) for left in times]
    sampler = Sampler(steps=steps, noise_shape=(1, 10, 1))
    changes = {'sampler': sampler, 'chunk_length': 10}
    manifest = read_exported(STORED / 'diffusion/exported').model_copy(
        update=changes | {'action': Scaling(centre=[0], spread=[1], bias=[0])}
    )
    network = Network(manifest, {'step': velocity}, STORED)
    guide = Guide(Committed(np.ones((6, 1)), prefix_weights(2, 6)), manifest)
    noises = np.random.default_rng(0).standard_normal((100, 1, 10, 1), np.float32)
    free, guided = (
        np.array([network.sample(sampler, {}, noise, told)[0, -1, 0] for noise in noises])
        for told in (None, guide)
    )
    assert np.abs(guided) == pytest.approx(1, abs=0.01)
    assert (free > 0).sum() < 65 and (guided > 0).sum() > 85
