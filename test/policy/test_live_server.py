"""A policy server that goes wrong while the twin's arms are moving."""

import numpy as np
from live import live_graph
from policy_stand_in import FAULTS, PolicyStandIn


def turn_the_waists(request):
    actions = np.tile(request['state'], (50, 1))
    actions[:, [0, 7]] += 0.01 * np.arange(1, 51)[:, None]
    return actions


def test_the_arms_hold_the_cause_is_named_and_resume_carries_on(tmp_path):
    with (
        PolicyStandIn(turn_the_waists) as server,
        live_graph(
            tmp_path, '{"answer": "turn away"}', policy=server.url, foreign__reply_timeout=2
        ) as live,
    ):
        for fault in ('nan', 'wrong shape', 'die', 'hang'):
            live.start_moving()
            assert server.requests[-1]['prompt'] == 'turn away'
            server.fault = fault
            reason = live.wait_for_fault()
            assert (f'{server.url} did not answer' if fault == 'hang' else FAULTS[fault]) in reason
            assert live.holds()
            if fault == 'hang':
                server.release()
            server.fault = None
            live.recover()
