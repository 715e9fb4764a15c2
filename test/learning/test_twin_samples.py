import itertools

import numpy as np

from hivla_ros.learning import twin_samples
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.reasoning import SEVERAL
from hivla_ros.learning.table import Table
from hivla_ros.learning.team import Team
from hivla_ros.learning.twin_samples import TwinCollector, twin_source
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.layouts import layout
from hivla_ros.sim.lessons import held_out_pairs
from hivla_ros.sim.practice import practise
from hivla_ros.sim.scene import load_scene
from hivla_ros.sim.twin import Twin

SIZE = (128, 96)


class Unhurried(Team):
    def wait(self):
        pass


def test_two_processes_fill_one_table_with_both_scenes_and_a_rerun_keeps_it(rig, tmp_path):
    scenes = [load_scene('cups'), load_scene('dining')]
    tables = [Table(tmp_path / 'samples') for _ in range(2)]
    for rank in (1, 0):
        run = Run(tmp_path, team=Unhurried(rank, 2))
        TwinCollector(rig, scenes, tables[rank], SIZE, run).collect(30)
    columns = Table(tmp_path / 'samples').columns
    assert len(columns['views']) == 30 and columns['views'].any((1, 2, 3, 4)).all()
    assert len(set(columns['episode'].tolist())) == 4
    assert (columns['roles'] != SEVERAL).any() and np.isfinite(columns['geometry']).all()
    written = (tmp_path / 'samples/views').stat().st_mtime_ns
    again = Table(tmp_path / 'samples')
    collector = TwinCollector(rig, scenes, again, SIZE, Run(tmp_path))
    assert len(again) == 0
    collector.collect(30)
    assert len(again) == 30 and (tmp_path / 'samples/views').stat().st_mtime_ns == written


def test_several_scenes_give_samples_of_new_pairs_but_of_no_held_out_one(
    rig, tmp_path, monkeypatch
):
    monkeypatch.setattr(twin_samples, '_SAMPLES_PER_CAST', 4)
    scenes, table = [load_scene('cups'), load_scene('dining')], Table(tmp_path / 'samples')
    TwinCollector(rig, scenes, table, SIZE, Run(tmp_path)).collect(48)
    names = sorted({name for scene in scenes for name in scene.things})
    roles = table.columns['roles'].astype(int)
    asked = {(names[item], names[place]) for item, place in roles if item != SEVERAL}
    listed = {(step.item, step.container) for s in scenes for step in s.placements.values()}
    assert table.columns['views'].any((1, 2, 3, 4)).all()
    assert asked - listed and asked & listed and not asked & held_out_pairs(scenes)


def test_unseen_pairings_are_offered_only_by_a_policy_of_several_scenes(rig):
    dining, cups = load_scene('dining'), load_scene('cups')
    assert 'put the pen on the plate' not in twin_source(rig, [dining]).commands
    assert 'put the pen on the plate' in twin_source(rig, [dining, cups]).commands


def test_a_whole_task_is_practised_step_by_step(rig):
    twin, rng = Twin(rig, scene=load_scene('dining')), np.random.default_rng(2)
    steps = [twin.scene.placement('pen', 'bowl'), twin.scene.placement('mug', 'plate')]
    moments = practise(twin, layout(twin.scene, rng), rng, steps=steps)
    assert [step for step, _ in itertools.groupby(m.placement for m in moments)] == steps
    assert twin.placed() == {'pen': 'bowl', 'mug': 'plate'}


def test_a_coarse_picture_has_the_middle_pixels_of_the_fine_one(rig):
    cameras = TwinCameras(Twin(rig))
    fine, coarse = (cameras.render('cam_left_wrist', grain)[2::5, 2::5] for grain in (1, 5))
    assert (fine != coarse).any(-1).mean() < 0.02 < (fine != fine[0, 0]).any(-1).mean()
