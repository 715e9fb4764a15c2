import pytest
import yaml

from hivla_ros.dashboard.rviz_files import rviz_config
from hivla_ros.rig.files import CONFIG_FOLDER, load_rig


@pytest.mark.parametrize('job', ['autonomy', 'record'])
def test_the_shipped_files_are_those_of_the_twin(rig, job):
    assert (CONFIG_FOLDER / 'rviz' / f'{job}.rviz').read_text() == rviz_config(job, rig)


@pytest.mark.parametrize(('namespace', 'prefix'), [('lab/b', '/lab/b'), ('/b/', '/b'), ('/', '')])
def test_topics_follow_the_namespace_and_only_the_description_is_latched(namespace, prefix):
    config = yaml.safe_load(rviz_config('record', load_rig('solo'), namespace))
    values = [v for shown in config['Visualization Manager']['Displays'] for v in shown.values()]
    topics = {v['Value']: v['Durability Policy'] for v in values if isinstance(v, dict)}
    assert f'{prefix}/dashboard/controls' in values
    assert topics == {
        f'{prefix}/dashboard/image': 'Volatile',
        f'{prefix}/robot_description': 'Transient Local',
        f'{prefix}/dashboard/markers': 'Volatile',
        f'{prefix}/cameras/cam_high/preview': 'Volatile',
        f'{prefix}/cameras/cam_right_wrist/preview': 'Volatile',
    }
