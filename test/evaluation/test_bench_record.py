import numpy as np
from scripted_rig import RIG, ScriptedRig, settings_for

from hivla_ros.data.recording.reader import read_recording
from hivla_ros.evaluation import bench_record_writers as writers


def test_picture_quality_is_measured_against_each_rows_own_frame(tmp_path):
    ScriptedRig(tmp_path / 'source').record(0.6)
    clip = writers.make_clip(read_recording(tmp_path / 'source')[0], RIG, 0.5)
    assert clip.shape == (15, 2, 64, 96, 3)
    # Flat greys compress almost without loss, and a neighbouring frame is 24 dB away.
    clip[...] = 16 * np.arange(15).reshape(-1, 1, 1, 1, 1) + clip % 2
    timed = writers.time_ours(clip, settings_for(tmp_path / 'ours'), RIG, tmp_path / 'exported')
    assert min(timed['psnr_db'], timed['export_psnr_db']) > 40
