import json
import os
import re
import subprocess
import sys
from pathlib import Path

import oversized
import pytest

from hivla_ros.agent import chat_client, consulting, notes, program, program_planner, replies
from hivla_ros.agent.whole_plan import MAX_PLAN
from hivla_ros.contract import events, schema, yaml_text
from hivla_ros.contract.settings.dashboard import MAX_SAVED_TASKS
from hivla_ros.data import hdf5, labels, lerobot_layout, limits
from hivla_ros.data.recording.layout import MAX_RECORD_BYTES
from hivla_ros.evaluation.sweeps import plan
from hivla_ros.policy.openpi import server, wire
from hivla_ros.rig.description import MAX_ARMS, MAX_CAMERAS, Camera
from hivla_ros.sim.scene import MAX_PRIMITIVES, Scene
from hivla_ros.sim.things import Thing


def most(model, field):
    rules = model.model_fields[field].metadata
    return max(getattr(rule, 'max_length', 0) or getattr(rule, 'le', 0) for rule in rules)


STATED = {
    'A task, command, correction or answer, and `--task`': [events.MAX_TASK_LENGTH],
    'Corrections and answers in one task': [consulting.MAX_REMARKS],
    'Saved tasks in the dashboard': [MAX_SAVED_TASKS],
    'A file': [schema.MAX_FILE_BYTES],
    'Its content': [yaml_text.MAX_VALUES, yaml_text.MAX_CHARACTERS],
    'Its nesting': [yaml_text.MAX_DEPTH],
    'A rig': [MAX_ARMS, MAX_CAMERAS],
    'A scene': [most(Scene, 'things'), most(Thing, 'parts'), MAX_PRIMITIVES, most(Scene, 'tasks')],
    'A sweep': [plan.MAX_VARIANTS, plan.MAX_EPISODES],
    "An episode's labels": [labels.MAX_SUBTASKS, labels.MAX_MARKS, labels.MAX_CHARACTERS],
    "A planner's notes": [notes.MAX_LESSONS, notes.MAX_TALLIES, notes.MAX_RECENT],
    "A rig's camera": [most(Camera, field) for field in ('width', 'height', 'rate')],
    'A picture in a dataset': [limits.MAX_PIXELS],
    'A picture to or from an openpi server': [wire.MAX_SIDE],
    'A reply': [chat_client.MAX_REPLY_BYTES],
    'Tokens that are asked for': [chat_client.MAX_TOKENS, chat_client.MAX_THINKING_TOKENS],
    'A command in a reply': [replies.MAX_COMMAND],
    'A reason, question or summary': [replies.MAX_LINE],
    'A plan': [MAX_PLAN],
    'A program': [program.MAX_CHARACTERS, program.MAX_DEPTH, program.MAX_STEPS, program.MAX_TEXT],
    "A program's looks between two commands": [program_planner.MAX_LOOKS],
    'An observation': [wire.MAX_OBSERVATION_BYTES],
    "A policy's reply": [wire.MAX_REPLY_BYTES, wire.MAX_ROWS],
    'Values in a message, outside its arrays': [wire.MAX_VALUES, wire.MAX_ITEMS],
    'Clients of `hivla serve`': [server.MAX_CLIENTS],
    'An episode': [limits.MAX_FRAMES, limits.MAX_CAMERAS, MAX_CAMERAS],
    'Its rate': [limits.LEAST_RATE, limits.MAX_RATE],
    'Joints, or values in a frame of another array': [limits.MAX_WIDTH],
    'Numbers and texts, unpacked': [limits.UNPACKED_BYTES, limits.UNPACKED_RATIO],
    'A LeRobot dataset': [limits.MAX_EPISODES, lerobot_layout.MAX_TEXTS],
    "LeRobot's metadata": [lerobot_layout.MAX_JSON_BYTES, lerobot_layout.MAX_LINES_BYTES],
    'An HDF5 file': [hdf5.MAX_ENTRIES, hdf5.MAX_VALUES, hdf5.MAX_BLOCK_BYTES],
    "An HDF5 camera's pictures, unpacked": [hdf5.MAX_PICTURE_RATIO],
    'A record in an MCAP file': [MAX_RECORD_BYTES],
}


def test_the_manual_states_the_limits_that_hold():
    page = (Path(__file__).parents[1] / 'docs/limits.md').read_text()
    found = {
        what: [
            float(number.replace(',', '')) * (2**20 if unit else 1)
            for number, unit in re.findall(r'(\d(?:[\d,.]*\d)?)\b( MiB)?', limit)
        ]
        for what, limit in re.findall(r'^\| (.+) \| (.*\d.*) \|$', page, re.MULTILINE)
    }
    assert found == STATED


@pytest.fixture(scope='module')
def refusals(tmp_path_factory):
    # These allocators reserve address space that they never use, and the cap would count it.
    plain = {'MALLOC_ARENA_MAX': '1', 'ARROW_DEFAULT_MEMORY_POOL': 'system'}
    command = [sys.executable, oversized.__file__, tmp_path_factory.mktemp('oversized')]
    done = subprocess.run(command, env=os.environ | plain, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize('name', oversized.CASES)
def test_an_oversized_input_is_refused_by_its_cause_under_a_memory_cap(refusals, name):
    assert re.search(oversized.CASES[name].cause, refusals[name]) and len(refusals[name]) < 1500
