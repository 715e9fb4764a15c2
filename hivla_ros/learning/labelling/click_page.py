"""A page, whole in one file, on which a user clicks the fingertips to calibrate a camera."""

import base64
import html
from collections.abc import Sequence

from hivla_ros.data.episode import Episode
from hivla_ros.data.recording import jpeg
from hivla_ros.learning.labelling.camera_fit import FEWEST, moments_to_click
from hivla_ros.learning.labelling.stills import stills
from hivla_ros.rig.description import Rig

_STYLE = """<!doctype html><meta charset="utf-8"><title>Calibrate a camera</title>
<style>
body {font-family: sans-serif} div {position: relative; width: fit-content}
img {display: block; width: 1280px; max-width: 96vw; cursor: crosshair}
i {position: absolute; width: 12px; height: 12px; margin: -8px; border: 2px solid #f0f;
   border-radius: 50%; pointer-events: none}
</style>
"""
_SCRIPT = """<p><button>Save clicks.json</button> <output>0</output> clicks</p>
<script>
const clicks = new Map();
for (const image of document.images) {
  const ring = image.nextElementSibling, {episode, frame, arm} = image.dataset;
  image.onclick = event => {
    const box = image.getBoundingClientRect();
    const x = (event.clientX - box.left) / box.width, y = (event.clientY - box.top) / box.height;
    const pixel = [x * image.naturalWidth, y * image.naturalHeight].map(v => +v.toFixed(1));
    ring.hidden = event.shiftKey;
    ring.style.left = 100 * x + '%';
    ring.style.top = 100 * y + '%';
    if (event.shiftKey) clicks.delete(image);
    else clicks.set(image, {episode, frame: +frame, arm, pixel});
    document.querySelector('output').value = clicks.size;
  };
}
document.querySelector('button').onclick = () => {
  const camera = document.querySelector('h1').dataset.camera, link = document.createElement('a');
  const text = JSON.stringify({version: 1, camera, clicks: [...clicks.values()]}, null, 1);
  link.href = URL.createObjectURL(new Blob([text], {type: 'application/json'}));
  link.download = 'clicks.json';
  link.click();
};
</script>
"""


def click_page(episodes: Sequence[Episode], rig: Rig, camera: str) -> str:
    moments, name = moments_to_click(episodes, rig, camera), html.escape(camera)
    parts = [
        f'<h1 data-camera="{name}">Calibrate {name}</h1>',
        "<p>In each picture, click midway between the very ends of the named arm's two fingers. "
        'Pass over a picture in which they are hidden. Shift-click takes a click back. It takes '
        f'at least {FEWEST} clicks. Then save them, at the foot of the page.</p>',
    ]
    for index in sorted({moment[0] for moment in moments}):
        episode, own = episodes[index], [moment[1:] for moment in moments if moment[0] == index]
        pictures = stills(episode, camera, (frame for frame, _ in own))
        for frame, arm in own:
            coded = base64.b64encode(jpeg.encode(pictures[frame], 95)).decode()
            parts.append(
                f'<h2>The {arm} arm</h2><div><img data-episode="{html.escape(episode.name)}" '
                f'data-frame="{frame}" data-arm="{arm}" src="data:image/jpeg;base64,{coded}">'
                '<i hidden></i></div>'
            )
    return '\n'.join([_STYLE, *parts, _SCRIPT])
