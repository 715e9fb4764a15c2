"""The benchmark runs a live graph, so it must not share the cores with other tests."""


def test_the_loop_benchmark_sees_ticks_and_every_camera(hivla):
    no_peer = '--set', 'foreign.lerobot_python=nowhere'
    _, result, done = hivla('bench', 'loop', '--seconds', 1, '--policy', 'expert', *no_peer)
    assert 'error' not in result, done.stderr
    loaded = result['under_load'][0]
    assert loaded['ticks'] > 0 and loaded['frames_sent'] > 0 and len(loaded['camera_rates']) == 4
    assert len(result['not_run']) == 2
