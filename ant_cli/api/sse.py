"""Server-sent events: bytes in, JSON objects out."""

import json

from ant_cli.values import JsonObject


class FrameDecoder:
    """Frame names are ignored, because some servers call every frame `message`. The JSON has the type."""

    def __init__(self) -> None:
        self._line: list[bytes] = []
        self._data: list[bytes] = []

    def feed(self, chunk: bytes) -> list[JsonObject]:
        """Raises ValueError for a frame that is not JSON."""
        *ended, rest = chunk.split(b"\n")
        if ended:
            ended[0] = b"".join([*self._line, ended[0]])
            self._line.clear()
        self._line.append(rest)
        frames = []
        for line in ended:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif line in (b"", b"\r") and self._data:
                data, self._data = b"\n".join(self._data), []
                frame = json.loads(data) if data.strip() else None
                if isinstance(frame, dict) and frame.get("type") not in (None, "ping"):
                    frames.append(frame)
        return frames
