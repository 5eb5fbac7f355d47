"""One run of a command: the project that it opens, its event loop, and where its operations' events go."""

import asyncio
import os
import sys
from collections.abc import Callable, Coroutine, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ant_cli.ops.checkout import Checkout, Counted
from ant_cli.ops.options import Options
from ant_cli.problems import Problem, failure
from ant_cli.views.requests import RequestLog

if TYPE_CHECKING:
    from ant_cli.views.screen import Screen

Result = TypeVar("Result")
Event = TypeVar("Event")


class Invocation:
    def __init__(self, options: Options, output_format: str, *, debug: bool, yes: bool) -> None:
        self.options, self.format, self.debug, self.yes = options, output_format, debug, yes
        # One loop for the command, entered once for each step, so that prompts can come between.
        self._runner = asyncio.Runner()
        self._is_closed = False
        self._handlers: dict[type, Callable[[Any], object]] = {
            Problem: lambda problem: self.screen.problems([problem]),
            Counted: lambda counted: self.screen.progress.show(counted),
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """It can be left twice, so that a command with a time limit closes its connection within that."""
        if self._is_closed:
            return
        self._is_closed = True
        if "screen" in vars(self):
            self.screen.progress.erase()
        with self._runner:
            if "checkout" in vars(self):
                self._runner.run(self.checkout.close())

    @cached_property
    def checkout(self) -> Checkout:
        requests = RequestLog(lambda: self.screen, debug=self.debug)
        return Checkout(Path.cwd(), os.environ, self.options, self._dispatch, requests)

    @cached_property
    def screen(self) -> "Screen":
        # Rich is slow to import, so an apply does it while it waits for the server.
        from ant_cli.views.screen import Screen

        return Screen(self.format, lambda: self.checkout.secrets)

    def on(self, kind: type[Event], handle: Callable[[Event], object]) -> None:
        self._handlers[kind] = handle

    def run(self, step: Coroutine[None, None, Result], importing: Sequence[str] = ()) -> Result:
        """`importing` are modules for later steps, loaded while the server answers the first requests."""
        # Restoring the SIGINT handler makes Python 3.11 repr() the task's result, however large.
        results = []

        async def without_result() -> None:
            meanwhile = asyncio.create_task(self._import_when_idle(importing))
            try:
                results.append(await step)
            finally:
                meanwhile.cancel()

        self._runner.run(without_result())
        return results[0]

    @property
    def can_ask(self) -> bool:
        return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())

    def ask(self, question: str) -> str | None:
        """The answer in lower case, or None at the end of input."""
        try:
            self.screen.out.prompt(question)
            return input().strip().lower()
        except EOFError:
            self.screen.out.say()
            return None

    def confirm(self, question: str, word: str = "") -> None:
        """Returns only if the user agrees, or types the `word` that the question asks for."""
        if self.yes:
            return
        if not self.can_ask:
            raise failure(f"there is no terminal to ask at: {question}", "add --yes to go ahead")
        if self.ask(question if word else f"{question} [y/N]") not in (
            (word.lower(),) if word else ("y", "yes")
        ):
            raise failure("nothing was done")

    def _dispatch(self, event: object) -> None:
        if handle := next(filter(None, map(self._handlers.get, type(event).__mro__)), None):
            handle(event)

    async def _import_when_idle(self, modules: Sequence[str]) -> None:
        for module in modules:
            await self.checkout.api.until_requests_have_left()
            import_module(module)
