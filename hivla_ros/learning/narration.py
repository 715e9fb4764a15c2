"""A frame's reasoning as the text that a backbone learns to write."""

from collections.abc import Mapping

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.data.labels import Labels
from hivla_ros.policy.manifest import View

_PATH_POINTS, _PATH_SECONDS = 4, 0.15


def narrate(**fields: str) -> str:
    """Empty fields are left out. Text that is too long is cut at its end, so order matters."""
    return '\n'.join(f'{name}: {text}' for name, text in fields.items() if text)


def places_text(places: Mapping[str, Array], view: View) -> str:
    """Each name with its (..., 2) pixels, as hundredths of the view. Any out of it are dropped."""
    said = []
    for name, pixels in places.items():
        shares = view.fractions(np.reshape(pixels, (-1, 2)))
        seen = (shares[~np.isnan(shares[:, 0])] * 99.99).astype(int)
        said += [' '.join([name, *map(str, seen.ravel())]).strip()] if len(seen) else []
    return ', '.join(said)


def narrate_labels(labels: Labels, frame: int, rate: float, views: Mapping[str, View]) -> str:
    """The fields that help actions most come first. Boxes are told only at their keyframes."""
    subtask, stride = labels.subtask_at(frame), max(1, round(_PATH_SECONDS * rate))
    grippers, paths, objects = [], [], []
    for camera, view in views.items():
        if camera in labels.gripper_points and camera not in labels.wrist_cameras:
            path = labels.path(camera, frame, 1 + _PATH_POINTS, stride).swapaxes(0, 1)
            by_arm = dict(zip(labels.arms, path, strict=True))
            grippers.append(places_text({arm: way[0] for arm, way in by_arm.items()}, view))
            paths.append(places_text({arm: way[1:] for arm, way in by_arm.items()}, view))
        boxes = labels.boxes.get(camera, {}).get(frame, [])
        objects.append(places_text({box.entity: np.array(box.xyxy) for box in boxes}, view))
    return narrate(
        subtask=subtask.command,
        movement=labels.movements[frame] if labels.movements else '',
        gripper=_by_camera(grippers),
        trajectory=_by_camera(paths),
        objects=_by_camera(objects),
        reasoning=subtask.rationale,
        goal=labels.goal,
        plan='; '.join(labels.plan),
    )


def _by_camera(texts: list[str]) -> str:
    return '; '.join(texts) if any(texts) else ''
