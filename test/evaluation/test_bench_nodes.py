from hivla_ros.evaluation.bench_nodes import outgrown


def cost(cpu, memory):
    return {'cpu_percent': cpu, 'memory_mib': memory}


def test_a_node_may_grow_with_the_cameras_but_no_faster():
    usual = {'even': cost(10, 50), 'idle': cost(0, 50), 'busy': cost(10, 50), 'fat': cost(10, 50)}
    large = {'even': cost(39, 90), 'idle': cost(1, 50), 'busy': cost(41, 50), 'fat': cost(10, 101)}
    assert outgrown(usual, large, 4) == ['busy', 'fat']
