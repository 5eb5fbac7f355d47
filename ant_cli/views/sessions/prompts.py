"""Reading a line at the terminal, with editing and history, while the log goes on above it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from prompt_toolkit import PromptSession
from prompt_toolkit.application import Application
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import DummyHistory, InMemoryHistory
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output

from ant_cli.views.text import printable

_ENTER = (Keys.ControlM, Keys.ControlJ)


class Prompts:
    """Both give None at the end of input. Ctrl-C is a key at a prompt, so `interrupt` is called for it."""

    def __init__(self, interrupt: Callable[[], object]) -> None:
        self._interrupt = interrupt
        self._input, self._output = create_input(), create_output(sys.stderr)
        # The cursor's position is needed only for menus, and some terminals never report it.
        vars(self._output)["enable_cpr"] = False
        # Only in memory: a message can hold a secret.
        self._history = InMemoryHistory()

    async def message(self) -> str | None:
        return await self._read([("bold ansicyan", "> ")], is_message=True)

    async def answer(self, subject: str, question: str) -> str | None:
        # What was typed before a question was asked is no answer to it.
        with self._input.raw_mode():
            while self._input.read_keys():
                pass
        clear_typeahead(self._input)
        prompt: StyleAndTextTuples = [("ansiyellow", f"{printable(subject)}\n"), ("bold", f"{question} ")]
        return await self._read(prompt, is_message=False)

    async def _read(self, prompt: StyleAndTextTuples, *, is_message: bool) -> str | None:
        session: PromptSession[str] = PromptSession(
            prompt,
            history=self._history if is_message else DummyHistory(),
            key_bindings=self._bindings(),
            prompt_continuation="  ",
            enable_suspend=True,
            # The log shows the message, or what was decided.
            erase_when_done=True,
            input=self._input,
            output=self._output,
        )
        try:
            with _output_above(session.app):
                typed = await session.prompt_async(handle_sigint=False, set_exception_handler=False)
        except EOFError:
            return None
        # Bytes that are not UTF-8 arrive as surrogates, which cannot be sent.
        return typed.encode(errors="replace").decode().strip()

    def _bindings(self) -> KeyBindings:
        bindings = KeyBindings()

        def enter(event: KeyPressEvent) -> None:
            # A terminal that does not mark a paste sends its lines all at once.
            if any(
                press.key not in _ENTER and len(press.key) == 1 for press in event.key_processor.input_queue
            ):
                event.current_buffer.insert_text("\n")
            else:
                event.current_buffer.validate_and_handle()

        for key in _ENTER:
            bindings.add(key)(enter)
        bindings.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        bindings.add("c-c")(lambda event: self._interrupt())
        return bindings


class _AbovePrompt:
    """A stream that takes the prompt off the screen for each write, and has it drawn again below."""

    def __init__(self, stream: TextIO, app: Application[str]) -> None:
        self._stream, self._app = stream, app

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        if text and self._app.is_running:
            self._app.renderer.erase()
            self._app.invalidate()
        self._stream.write(text)
        self._stream.flush()
        return len(text)


@contextmanager
def _output_above(app: Application[str]) -> Iterator[None]:
    """prompt_toolkit's own `patch_stdout` would send stdout to the terminal even when it is a pipe."""
    with ExitStack() as stack:
        stack.enter_context(redirect_stderr(_AbovePrompt(sys.stderr, app)))
        if sys.stdout.isatty():
            stack.enter_context(redirect_stdout(_AbovePrompt(sys.stdout, app)))
        yield
