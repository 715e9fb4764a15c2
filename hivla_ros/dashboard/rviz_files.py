"""Configurations for stock rviz2."""

import struct
from typing import Any

import yaml

from hivla_ros.contract import topics
from hivla_ros.dashboard.controls import Job
from hivla_ros.dashboard.frames import WORLD
from hivla_ros.dashboard.table import Table
from hivla_ros.rig.description import Rig

_PLUGINS = 'rviz_default_plugins'
_PANEL = 'Dashboard'
_WINDOW, _DOCK = (1850, 960), (1024, 860)


def rviz_config(job: Job, rig: Rig, namespace: str = topics.NAMESPACE) -> str:
    """The text of an `.rviz` file for a graph under `namespace`."""
    prefix = ''.join(f'/{part}' for part in namespace.split('/') if part)

    def topic(of: topics.Topic) -> dict[str, Any]:
        return {
            'Value': f'{prefix}/{of.name}',
            'Depth': 1,
            'History Policy': 'Keep Last',
            # A slow rviz then never holds the dashboard up: the writer keeps only the newest.
            'Reliability Policy': 'Reliable',
            'Durability Policy': 'Transient Local' if of.delivery == 'latched' else 'Volatile',
        }

    robot = {'Description Source': 'Topic', 'Description Topic': topic(topics.ROBOT_DESCRIPTION)}
    buttons = {
        'Interactive Markers Namespace': f'{prefix}/{topics.CONTROLS}',
        'Show Descriptions': False,
    }
    displays = [
        _display('Image', _PANEL, {'Topic': topic(topics.PANEL)}),
        _display('RobotModel', 'Arms', robot),
        _display('MarkerArray', 'Table, paths and limits', {'Topic': topic(topics.MARKERS)}),
        _display('InteractiveMarkers', 'Controls', buttons),
        _display('TF', 'Frames', {'Marker Scale': 0.2}, enabled=False),
    ]
    if job == 'record':
        # For a closer look while setting a scene up.
        displays += [
            _display('Image', name, {'Topic': topic(topics.PREVIEW.of(name))}, enabled=False)
            for name in rig.cameras
        ]
    config = {
        'Panels': [{'Class': 'rviz_common/Displays', 'Name': 'Displays'}],
        'Visualization Manager': {
            'Enabled': True,
            'Displays': displays,
            'Global Options': {
                'Background Color': '72; 80; 94',
                'Fixed Frame': WORLD,
                'Frame Rate': 20,
            },
            'Tools': [{'Class': f'{_PLUGINS}/Interact'}, {'Class': f'{_PLUGINS}/MoveCamera'}],
            'Views': {'Current': _view(Table.under(rig))},
        },
        'Window Geometry': {
            'Width': _WINDOW[0],
            'Height': _WINDOW[1],
            'Hide Left Dock': False,
            'Hide Right Dock': False,
            'QMainWindow State': _window_state().hex(),
        },
    }
    return yaml.safe_dump(config, sort_keys=False)


def _display(kind: str, name: str, values: dict[str, Any], enabled: bool = True) -> dict[str, Any]:
    return {'Class': f'{_PLUGINS}/{kind}', 'Name': name, 'Enabled': enabled, **values}


def _view(table: Table) -> dict[str, Any]:
    """From where the operator stands."""
    return {
        'Class': f'{_PLUGINS}/Orbit',
        'Distance': round(1.9 * max(table.width, 1.3), 2),
        'Focal Point': {
            'X': round(table.x, 2) + 0.0,
            'Y': round(table.y - 0.1, 2),
            'Z': round(table.top + 0.05, 2),
        },
        'Pitch': 0.65,
        'Yaw': 4.712,
    }


def _window_state() -> bytes:
    """What Qt's `QMainWindow::saveState` writes: the panel fills the left dock, and the list of
    displays is hidden behind the Panels menu."""

    def string(text: str) -> bytes:
        return struct.pack('>i', 2 * len(text)) + text.encode('utf-16-be')

    def dock(name: str, visible: bool) -> bytes:
        return b'\xfb' + string(name) + struct.pack('>B4i', visible, 0, _DOCK[1], 0, 0xFFFFFF)

    version = struct.pack('>2i', 0xFF, 0)
    left_area = struct.pack('>B4i', 0xFD, 1, 0, *_DOCK) + struct.pack('>2Bi', 0xFC, 2, 2)
    centre_and_corners = struct.pack('>6i', _WINDOW[0] - _DOCK[0], _DOCK[1], 4, 4, 8, 8)
    docks = left_area + dock(_PANEL, True) + dock('Displays', False) + centre_and_corners
    toolbar = struct.pack('>B3i', 0xFC, 1, 2, 1) + string('Tools')
    return version + docks + toolbar + struct.pack('>B4i', True, 0, -1, 0, 0)
