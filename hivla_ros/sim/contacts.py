"""Contacts as the physics knows them. No real rig has these, so they serve only as an ablation."""

import re

from hivla_ros.sim.twin import Twin


def simulator_contacts(twin: Twin) -> tuple[str, ...]:
    def name(body: int) -> str:
        own = re.sub(r'_(left|right)_finger_link$', ' gripper', twin.model.body(body).name)
        return 'table' if own == 'world' else own.removesuffix('_link').replace('_', ' ')

    bodies = twin.model.geom_bodyid[twin.data.contact.geom].tolist()
    pairs = {tuple(sorted({name(one), name(other)})) for one, other in bodies}
    return tuple(f'The {p[0]} and the {p[1]} touch.' for p in sorted(pairs) if len(p) == 2)
