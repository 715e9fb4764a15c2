def test_the_serve_benchmark_reaches_a_real_server_with_one_client_and_with_many(hivla):
    _, result, done = hivla('bench', 'serve', '--seconds', 1)
    assert 'error' not in result, done.stderr
    assert [run['clients'] for run in result['served']] == [1, 8]
    assert all(run['calls_a_second'] > 0 and run['server_mib'] > 0 for run in result['served'])
