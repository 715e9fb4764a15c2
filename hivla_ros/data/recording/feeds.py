"""Takes in the stamped streams: compresses pictures, and notices a stream that has stopped."""

from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Array
from hivla_ros.data.recording import cdr, jpeg
from hivla_ros.data.recording.layout import COMMANDS, STATES, Header, Message, picture_topic


class Feeds:
    def __init__(self, header: Header, jpeg_quality: int) -> None:
        self._header, self._quality = header, jpeg_quality
        self._cameras = {topics.IMAGE.of(name).name: name for name in header.cameras}
        self._heard_at = dict.fromkeys([STATES, COMMANDS, *header.cameras], 0)
        self._problems: dict[str, str] = {}

    def take(self, message: Message, now: int, since: int | None) -> Message | None:
        """The message as it is stored, if it is sound and was captured from `since` on."""
        topic, at, data = message
        name = self._cameras.get(topic, topic)
        wanted = since is not None and at >= since
        try:
            if at > now + cdr.GIGA:
                raise ValueError('its stamps lie in the future')
            if topic in self._cameras:
                frame, encoding, pixels = self._open(name, data)
                if wanted:
                    compressed = jpeg.encode(pixels, self._quality, encoding)
                    stored = cdr.write_jpeg(at, frame, compressed)
                    message = Message(picture_topic(name), at, stored)
        except ValueError as error:
            self._problems[name] = str(error)
            return None
        if name in self._heard_at:
            self._heard_at[name] = at
            self._problems.pop(name, None)
        return message if wanted else None

    def silence(self, now: int, seconds: float) -> str:
        """Names what an episode needs and has not had for that long."""
        silent = [
            f'{name} ({self._problems[name]})' if name in self._problems else name
            for name, at in self._heard_at.items()
            if now - at > seconds * cdr.GIGA
        ]
        return f'Nothing usable is coming from {", ".join(silent)}.' if silent else ''

    def _open(self, camera: str, data: bytes) -> tuple[str, str, Array]:
        frame, encoding, pixels = cdr.read_image(data)
        (height, width, _), rig = pixels.shape, self._header.cameras[camera]
        if (width, height) != (rig.width, rig.height):
            raise ValueError(f'it is {width}x{height}, and the rig says {rig.width}x{rig.height}')
        return frame, encoding, pixels
