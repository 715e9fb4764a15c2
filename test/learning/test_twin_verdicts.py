"""What the twin's detector is shown, and how its maps make up a command's evidence."""

import itertools
import random

import numpy as np
import pytest
import torch

from hivla_ros.agent.adapter import AdapterConfig, find_adapter
from hivla_ros.agent.connector import Terms, evidence_in
from hivla_ros.contract.settings import VlmSettings
from hivla_ros.learning.detector_tuning import out_of_view, recast_scenes
from hivla_ros.learning.picture_bank import CANNOT, NO, UNKNOWN, YES
from hivla_ros.learning.twin_sights import sights
from hivla_ros.learning.twin_verdicts import TwinVerdicts
from hivla_ros.sim.layouts import layout, put_inside
from hivla_ros.sim.lessons import held_out_pairs
from hivla_ros.sim.scene import load_scene, shipped_scenes
from hivla_ros.sim.twin import Twin


@pytest.fixture(scope='module')
def verdicts(rig):
    return TwinVerdicts(rig, [load_scene(name) for name in shipped_scenes()])


def truth_of(verdicts, twin):
    return verdicts.truth(twin, 'connector', lambda p: p[:, :2] + 0.5, np.random.default_rng(0))


def test_the_shipped_adapter_reads_the_shipped_scenes(verdicts):
    config = find_adapter('detector', VlmSettings())[1]
    assert config.commands == list(verdicts.steps)
    assert config.readings == [verdicts.reading(step) for step in verdicts.steps.values()]


def test_things_that_may_lie_outside_the_picture_are_named(rig):
    view = find_adapter('detector', VlmSettings())[1].cameras['cam_high']
    assert not any(out_of_view(rig, load_scene(name), view) for name in shipped_scenes())
    cups, cubes = load_scene().layout
    wide = load_scene().model_copy(
        update={'layout': (cups, cubes.model_copy(update={'x': (0.2, 0.5)}))}
    )
    assert out_of_view(rig, wide, view) == list(cubes.things)


def test_an_unseen_pairing_is_neither_shown_nor_asked_about(rig, verdicts):
    twin = Twin(rig, scene=load_scene('fruit'))
    unseen = [twin.scene.placement(*pair) for pair in twin.scene.unseen_pairings]
    columns, shown = [list(verdicts.steps).index(step.command) for step in unseen], set()
    for _ in itertools.islice(sights(twin, np.random.default_rng(0)), 40):
        assert not any(twin.is_over(step.item, step.container) for step in unseen)
        assert (truth_of(verdicts, twin).answers[columns] == UNKNOWN).all()
        shown |= set(twin.placed().items())
    assert len(shown) > 4


def test_a_cube_in_a_cup_in_a_cup_is_in_the_inner_one(rig, verdicts):
    twin = Twin(rig, scene=load_scene('nesting'))
    poses = layout(twin.scene, np.random.default_rng(0))
    put_inside(twin.scene, poses, 'red cup', 'green cup')
    put_inside(twin.scene, poses, 'red cube', 'red cup')
    twin.arrange(poses, rig.start_pose)
    twin.step(0.3)
    truth = truth_of(verdicts, twin)
    for item, place, answer in [
        ('red cup', 'green cup', YES),
        ('red cube', 'red cup', YES),
        ('red cube', 'green cup', CANNOT),
        ('blue cube', 'red cup', NO),
    ]:
        step = twin.scene.placement(item, place)
        assert truth.answers[list(verdicts.steps).index(step.command)] == answer
        _, *needed = verdicts.reading(step)[0]
        assert (truth.traits[twin.scene.items.index(item), needed] == YES).all() == (answer == YES)


def test_a_term_needs_its_traits_in_the_cell_where_its_thing_is():
    heat = torch.tensor([[[20.0, 0, 6], [0, 20, 6], [0, 0, 6]]])
    traits = torch.tensor([[[9.0, -9], [9, 9]]])
    terms = Terms([[(thing, 0, 1), (thing, 1), (thing,)] for thing in range(3)], 2)
    evidence = terms.evidence(heat, traits)[0, terms.of_command]
    assert (evidence > 0).tolist() == [[True] * 3, [False, True, True], [False] * 3]
    assert torch.allclose(evidence[:, 2], evidence_in(heat)[0], atol=1e-4)


def test_expecting_a_thing_helps_to_confirm_it_but_never_hides_that_it_is_missing():
    heat, traits = torch.tensor([[[6.0, -20, 6]]]), torch.tensor([[[20.0, 20]]])
    usual, expecting = (Terms([[(0, 0), (0,)]], 1, logit) for logit in (0, 2))
    gained = expecting.evidence(heat, traits) - usual.evidence(heat, traits)
    assert gained[0, usual.of_command[0]].tolist() == pytest.approx([2, 0], abs=1e-4)


@pytest.mark.parametrize(
    ('change', 'cause'),
    [
        ({'readings': [[[0]]]}, '2 commands for 1 readings'),
        ({'readings': [[[0]], [[0], [1]]]}, 'as many terms'),
        ({'readings': [[[0]], [[2]]]}, 'past 2 maps'),
        ({'readings': [[[0]], [[1, 1]]]}, 'past 2 maps and 1 traits'),
        ({'readings': [[[0]], [[]]]}, 'at least 1'),
    ],
)
def test_readings_must_fit_the_maps(change, cause):
    shipped = find_adapter('detector', VlmSettings())[1].model_dump()
    with pytest.raises(ValueError, match=cause):
        AdapterConfig(**shipped | {'maps': 2, 'traits': 1, 'commands': ['a', 'b']} | change)


def test_a_repainted_place_is_not_named_but_what_lies_in_it_is(rig, verdicts):
    twin = Twin(rig, scene=load_scene('dining'))
    poses = layout(twin.scene, np.random.default_rng(0))
    put_inside(twin.scene, poses, 'pen', 'bowl')
    twin.arrange(poses, rig.start_pose)
    twin.step(0.5)
    truth = verdicts.with_places_unknown(truth_of(verdicts, twin))
    found = dict(zip(verdicts.maps, truth.found, strict=True))
    assert (found['item', 'pen'], found['place', 'bowl']) == (YES, UNKNOWN)
    traits = dict(zip(verdicts.traits, truth.traits.T, strict=True))
    assert (traits['within bowl'] == UNKNOWN).all()
    assert YES in traits['an item rests in a fixed place']


def test_recast_pictures_label_every_thing_and_show_no_unseen_pairing(rig, verdicts):
    scenes = [load_scene(name) for name in shipped_scenes()]
    for scene in itertools.islice(recast_scenes(rig, scenes, random.Random(0)), 4):
        twin = Twin(rig, scene=scene)
        maps = zip(verdicts.maps[:-1], truth_of(verdicts, twin).found, strict=False)
        assert {name for (_, name), found in maps if found == YES} == set(scene.things)
        possible = set(itertools.product(scene.items, scene.places))
        assert set(scene.unseen_pairings) == possible & held_out_pairs(scenes)
