"""The command on a pseudo-terminal."""

import os
import pty
import re
import select
import time

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")


class Terminal:
    def __init__(self, workspace, *arguments):
        self._screen, device = pty.openpty()
        self.process = workspace.start(
            *arguments, stdin=device, stdout=device, stderr=device, start_new_session=True
        )
        os.close(device)
        self.raw = b""
        self._read_to = 0

    @property
    def text(self):
        return _ESCAPES.sub("", self.raw.decode(errors="replace"))

    def expect(self, phrase):
        """Everything printed since the last phrase, up to and including this one."""
        while (found := self.text.find(phrase, self._read_to)) < 0:
            assert self._read(), f"never printed {phrase!r}:\n{self.text}"
        start, self._read_to = self._read_to, found + len(phrase)
        return self.text[start : self._read_to]

    def type(self, keys):
        os.write(self._screen, keys.encode())

    def finish(self):
        while self._read():
            pass
        os.close(self._screen)
        return self.process.wait(30)

    def _read(self):
        if not select.select([self._screen], [], [], 30)[0]:
            self.process.kill()
            raise AssertionError(f"the command is stuck:\n{self.text}")
        try:
            chunk = os.read(self._screen, 65536)
        except OSError:
            return False
        self.raw += chunk
        return bool(chunk)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
