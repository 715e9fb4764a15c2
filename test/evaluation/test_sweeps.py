import csv
import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import Future
from dataclasses import replace
from html.parser import HTMLParser
from unittest import mock

import av
import psutil
import pytest
import yaml
from chat_stand_in import ChatStandIn

from hivla_ros.agent.roles import check_design
from hivla_ros.cli import eval as command
from hivla_ros.cli.arguments import build_parser
from hivla_ros.cli.eval_plan import plan_from
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.events import TaskStatus
from hivla_ros.contract.settings import PRETRAINED
from hivla_ros.evaluation.report.figures import sum_up
from hivla_ros.evaluation.report.writing import write_report
from hivla_ros.evaluation.scoring import score
from hivla_ros.evaluation.sweeps.folder import Episode, Journal, claim
from hivla_ros.evaluation.sweeps.runner import Runner
from hivla_ros.evaluation.sweeps.workers import on_ray
from hivla_ros.evaluation.trace import CommandTrace, Trace

PUT = 'put the red cube in the blue cup'
EXPERT = ['--suite', 'short', '--agent', 'oracle', '--policy', 'expert']


def arguments(*words):
    return build_parser().parse_args(['eval', *map(str, words)])


def plan_of(*words):
    return plan_from(arguments(*words))


def made_up(plan, variant, case, success):
    task = plan.task(variant, case)
    status = TaskStatus(outcome='done' if success else 'failed')
    result = score(case.seed, task, status, task.goal, 4.0)
    cause = None if success else 'policy'
    return Episode(
        variant=variant.name, suite=case.suite, result=result, trace=Trace(), cause=cause
    )


def stored(folder):
    return Journal(folder / 'episodes.jsonl', Episode).entries


def test_options_win_over_the_file_and_variants_over_both(tmp_path):
    (file := tmp_path / 'sweep.yaml').write_text(
        'version: 1\nsuites: [short, long]\nepisodes: 3\nfirst_seed: 7\n'
        'baseline: {detector.rate: 5, planner: {retries: 1}, agent: oracle}\n'
        'vary: {detector.rate: [2, 4]}\n'
        'variants: {knocked: {disturb: knock, planner.retries: 4}}\n'
    )
    plan = plan_of('--sweep', file, '--episodes', 2, '--set', 'detector.rate=4', '--delay', 50)
    assert plan.cases == [('short', 7), ('long', 7), ('short', 8), ('long', 8)]
    assert [
        (v.name, v.settings.detector.rate, v.settings.planner.retries, v.conditions.disturbance)
        for v in plan.variants
    ] == [('baseline', 4, 1, None), ('detector.rate=2', 2, 1, None), ('knocked', 4, 4, 'knock')]
    assert {v.settings.controller.added_delay for v in plan.variants} == {0.05}


@pytest.mark.parametrize(
    ('words', 'message'),
    [
        (['--vary', 'detector.treshold=0.9'], "Did you mean 'detector.threshold'"),
        (['--vary', 'detector.rate=2,99'], "variant 'detector.rate=99'"),
        (['--vary', 'detector.rate'], 'KEY=VALUE'),
        (['--vary', 'seed=1,2'], 'must share'),
        (['--vary', 'planner.max_commands=' + ','.join(map(str, range(1, 200)))], 'at most 100'),
        (['--variant', 'baseline', 'detector.rate=2'], 'already a variant'),
        (['--variant', 'a\x1b[2J', 'detector.rate=2'], 'cannot name'),
        (['--vary', 'planner.model=a\x1b[2J'], 'one plain line'),
        (['--variant', 'detector.rate=2'], 'needs a name'),
        (['--variant', 'gone', 'policy=/no/such/policy'], "variant 'gone'"),
        (['--vary', 'detector.rate=1,2', '--episodes', 100_000], 'limit'),
        (['--vary', 'detector.rate=1', '--skip', 'base*'], 'fits no variant'),
        (['--task', 'sort the cubes'], '--blind'),
        (['--blind', '--workers', 2], 'alone'),
        (['--sweep', 'no-such-sweep'], 'There is no sweep'),
        (['--ray', 'auto'], 'HOST:PORT'),
        (['--ray', 'local'], 'HOST:PORT'),
    ],
)
def test_bad_sweeps_are_refused_before_anything_is_written(words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInputError, match=message):
        command.run(arguments(*EXPERT, *words))
    assert not any(tmp_path.iterdir())


def test_failures_are_traced_in_each_of_the_studys_scenes():
    words = ['--scene', 'paper', '--episodes', 5, '--set', 'agent.false_yes=1']
    values = command.run(arguments(*EXPERT, *words, '--set', 'planner.max_commands=1')).values
    assert len({failure['scene'] for failure in values['failures']}) > 1
    assert values['causes']['detector'] == values['detector']['false_endings']['count'] == 5


def test_a_cluster_that_is_not_there_is_refused_at_once():
    with socket.socket() as deaf:
        deaf.bind(('127.0.0.1', 0))
        with pytest.raises(BadInputError, match='Nothing answers'):
            command.run(arguments(*EXPERT, '--ray', f'127.0.0.1:{deaf.getsockname()[1]}'))


def test_ray_is_given_an_address_and_may_never_start_a_head_by_itself(monkeypatch):
    ray = mock.MagicMock(exceptions=mock.Mock(RayError=OSError))
    monkeypatch.setitem(sys.modules, 'ray', ray)
    with socket.create_server(('127.0.0.1', 0)) as head, mock.patch.dict(os.environ):
        address = f'127.0.0.1:{head.getsockname()[1]}'
        with on_ray(address, 1, 1):
            assert os.environ['RAY_ENABLE_AUTO_CONNECT'] == '0'
    assert [call.args for call in ray.init.call_args_list] == [(address,)]


def test_a_killed_sweep_loses_and_repeats_nothing_and_ends_as_an_unbroken_one(tmp_path, capsys):
    words = [*EXPERT, '--episodes', '4', '--vary', 'planner.command_timeout=0.5', '--videos']
    killed, whole = tmp_path / 'killed', tmp_path / 'whole'
    start = [sys.executable, '-m', 'hivla_ros.cli', 'eval', *words, '0', '--workers', '2']
    with subprocess.Popen([*start, '--out', killed], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() and process.stdout.readline()
        workers = psutil.Process(process.pid).children()
        process.kill()
        process.stdout.read()  # It ends only when the workers have, since they share it.
    assert len(workers) >= 2
    before = (killed / 'episodes.jsonl').read_bytes()
    with (killed / 'episodes.jsonl').open('ab') as journal:
        journal.write(b'{"variant": "basel')
    command.run(arguments(*words, 0, '--out', killed))
    assert 2 <= before.count(b'\n') == 8 - capsys.readouterr().out.count('\n')
    assert (killed / 'episodes.jsonl').read_bytes().startswith(before)

    values = command.run(arguments(*words, 1, '--out', whole)).values
    assert sorted(map(repr, stored(killed))) == sorted(map(repr, stored(whole)))
    assert (values['episodes'], values['successes']) == (4, 4) and values['interval'][1] == 1
    assert values['variants'][1]['paired']['losses'] == 4
    [video] = (whole / 'videos').iterdir()
    with av.open(str(video)) as film:
        frames = [frame.to_ndarray(format='rgb24') for frame in film.decode()]
    assert len(frames) > 20 and abs(frames[-1] - frames[0].astype(int))[72:480, 12:560].max() > 100
    assert (whole / 'report.html').read_text().count('src="data:video/mp4;base64,') == 1


def test_a_sweep_resumes_only_under_the_same_settings_and_files(tmp_path):
    policy = shutil.copytree(PRETRAINED / 'policy', tmp_path / 'policy')
    out = tmp_path / 'out'

    def begin(*more):
        with claim(out, plan_of('--suite', 'short', '--policy', policy, *more)):
            pass

    begin('--first-seed', 5)
    begin()  # With nothing run yet, anything may change.
    (out / 'episodes.jsonl').write_text('{}\n')
    begun = json.loads((out / 'sweep.json').read_text())
    del begun['variants']['baseline']['detector.rate']  # As if an older release had begun it.
    (out / 'sweep.json').write_text(json.dumps(begun))
    with pytest.raises(BadInputError, match='detector.rate was 2.5'):
        begin('--set', 'detector.rate=5')
    (policy / '.git').mkdir()
    (policy / '.git' / 'index').write_text('refreshed')
    begin('--episodes', 30, '--workers', 2)
    for more, message in [
        (['--set', 'detector.rate=5'], 'detector.rate was 2.5 and is now 5.0'),
        (['--vary', 'detector.rate=5'], "'detector.rate=5' is new"),
        (['--first-seed', 1], 'first_seed was 0'),
        (['--episodes', 29], 'episodes was 30'),
        (['--graph'], 'mode was'),
    ]:
        with pytest.raises(BadInputError, match=message):
            begin('--episodes', 30, *more)
    (policy / 'weights.safetensors').write_bytes(b'retrained')
    with pytest.raises(BadInputError, match='the content of policy was'):
        begin('--episodes', 30)


def test_a_folder_that_is_in_use_damaged_or_someone_elses_is_left_alone(tmp_path):
    plan, out = plan_of(*EXPERT), tmp_path / 'out'
    with claim(out, plan), pytest.raises(BadInputError, match='Another command'), claim(out, plan):
        pass
    with pytest.raises(BadInputError, match='holds no sweep'), claim(tmp_path, plan):
        pass
    line = json.dumps(made_up(plan, plan.variants[0], plan.cases[0], True).model_dump()) + '\n'
    for content, message in [
        (f'{line}nonsense\n', 'line 2 is damaged'),
        (line * 2, 'twice'),
        (line.replace('"task": "', '"task": "not '), 'other tasks'),
    ]:
        (out / 'episodes.jsonl').write_text(content)
        with pytest.raises(BadInputError, match=message):
            Runner(plan, out, 0)
        assert (out / 'episodes.jsonl').read_text() == content


def stand_in_worker(plan, played, fails_at=None):
    def call(method, job=None):
        future = Future()
        if job and len(played) == fails_at:
            future.set_result(HivlaError('No model.'))
        else:
            played.extend([job.variant.name] if job else [])
            future.set_result(job and made_up(plan, job.variant, job.case, True))
        return future

    return call


def test_workers_keep_to_a_variant_and_one_that_never_starts_holds_nothing_up(tmp_path):
    plan, played = plan_of(*EXPERT, '--episodes', 3, '--vary', 'detector.rate=1'), ([], [])
    workers = [lambda *_: Future(), *(stand_in_worker(plan, own) for own in played)]
    Runner(plan, tmp_path, 0).run(workers, lambda _: None)
    assert sorted(played) == [['baseline'] * 3, ['detector.rate=1'] * 3]


def test_notes_pass_from_episode_to_episode_across_a_resume_and_stay_apart(tmp_path):
    notes, out = tmp_path / 'notes.yaml', tmp_path / 'out'
    notes.write_text(mine := 'version: 1\npolicy: expert\nlessons: [Go slowly.]\n')
    with ChatStandIn(lambda body: 'done' if f'1. {PUT}' in str(body) else PUT) as server:
        words = ['--suite', 'short', '--policy', 'expert', '--out', out, '--videos', 0]
        words += ['--set', f'planner.server={server.url}', '--set', f'agent.notes={notes}']
        words += ['--set', 'agent.termination=horizon', '--set', 'agent.horizon=0.1']
        words += ['--set', 'agent.description=image']
        for episodes in (1, 2):
            command.run(arguments(*words, '--vary', 'agent.memory=none', '--episodes', episodes))
    assert notes.read_text() == mine and 'Go slowly.' in str(server.requests[-1].body)
    for index in (0, 1):
        kept = yaml.safe_load((out / 'notes' / f'{index}.yaml').read_text())
        assert [attempt['task'] for attempt in kept['recent']] == [
            episode.result.task for episode in stored(out) if episode.variant == 'baseline'
        ]


def test_a_variant_with_notes_gets_one_worker_only(tmp_path):
    plan, played = plan_of(*EXPERT, '--set', f'agent.notes={tmp_path}/new'), ([], [])
    Runner(plan, tmp_path, 0).run([stand_in_worker(plan, own) for own in played], lambda _: None)
    assert sorted(map(len, played)) == [0, 20]


@pytest.mark.parametrize(
    ('name', 'server'), [('study', 'http://localhost/v1'), ('study-local', '')]
)
def test_the_loop_can_honour_each_variant_of_the_shipped_studies(name, server, rig):
    plan = plan_of('--sweep', name, '--set', f'planner.server={server}')
    for variant in plan.variants:
        check_design(variant.settings, rig)
    assert len({repr(variant.in_force) for variant in plan.variants}) == len(plan.variants) > 20
    presets = {variant.settings.agent.preset for variant in plan.variants}
    assert presets == {'best', 'naive', 'flat'}
    fewer = plan_of('--sweep', name, '--set', f'planner.server={server}', '--skip', 'sticky*')
    assert len(fewer.variants) == len(plan.variants) - 6


def test_one_workers_error_loses_no_other_workers_episode(tmp_path):
    plan = plan_of(*EXPERT, '--episodes', 3, '--vary', 'detector.rate=1')
    workers = [stand_in_worker(plan, [], fails_at=1), stand_in_worker(plan, [])]
    with pytest.raises(HivlaError, match='The variant .*No model'):
        Runner(plan, tmp_path, 0).run(workers, lambda _: None)
    assert len(stored(tmp_path)) == 3


def test_differences_use_only_the_seeds_that_both_ran_and_numbers_make_a_curve():
    plan = plan_of(*EXPERT, '--vary', 'detector.rate=5,1')
    baseline, faster, slower = plan.variants
    episodes = [made_up(plan, baseline, case, case.seed < 15) for case in plan.cases]
    episodes += [made_up(plan, faster, case, True) for case in plan.cases[13:17]]
    episodes += [made_up(plan, slower, case, case.seed < 5) for case in plan.cases]
    figures = sum_up(plan, episodes[::-1])
    _, partial, worse = (row['paired'] for row in figures['variants'])
    assert (partial['pairs'], partial['difference'], partial['verdict']) == (4, 0.5, 'inconclusive')
    assert (worse['losses'], worse['verdict'], worse['p_holm']) == (10, 'worse', 2 * worse['p'])
    [curve] = figures['curves']
    assert [(p['level'], p['share']) for p in curve['points']] == [(1, 0.25), (2.5, 0.75), (5, 1)]
    assert (figures['finished'], figures['planned']) == (44, 60)


@pytest.mark.parametrize(
    'text', ['"><script>alert(1)</script>{{ 7 * 7 }}', '=1+1;=2+2', '@SUM(A1)', '../../up']
)
def test_text_from_users_and_models_stays_text(text, tmp_path):
    address = 'policy=ws://me:secret@host:1/?user=me@lab&key=secret'
    plan = plan_of(
        *EXPERT, '--episodes', 1, '--vary', 'policy=ws://a?key=secret', '--variant', text, address
    )
    episode = made_up(plan, plan.variants[2], plan.cases[0], False)
    said = f' \t{text}\ud800'
    trace = Trace(commands=(CommandTrace(command=text, began=0),))
    result = replace(episode.result, task=said, reason=said, commands=(said,))
    episode = episode.model_copy(update={'result': result, 'why': said, 'trace': trace})
    with claim(tmp_path, plan):
        Journal(tmp_path / 'episodes.jsonl', Episode).add(episode)
        write_report(tmp_path, plan, stored(tmp_path), sum_up(plan, [episode]))

    tags, shown, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = shown.append
    parser.feed((tmp_path / 'report.html').read_text())
    assert not {'script', 'link', 'src', 'href'} & set(tags) and ''.join(shown).count(text) >= 6
    for name in ('episodes.csv', 'variants.csv'):
        with (tmp_path / name).open(encoding='utf-8-sig', newline='') as file:
            cells = [cell for row in csv.reader(file) for cell in row if text in cell]
        assert cells and not any(cell.lstrip()[0] in '=+-@' for cell in cells)
    assert json.loads((tmp_path / 'report.json').read_text())['failures'][0]['why'] == said
    assert not any(b'secret' in path.read_bytes() for path in tmp_path.iterdir())
