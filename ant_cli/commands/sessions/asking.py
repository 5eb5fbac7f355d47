"""Asking the person at the terminal: for a message, an approval or a result."""

import asyncio
import glob
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from ant_cli.commands.sessions.watch import Watch
from ant_cli.driver.answers import Rules, confirmation, result
from ant_cli.follow.calls import Call, Need
from ant_cli.follow.state import SessionState
from ant_cli.values import JsonObject
from ant_cli.views.event_words import call_input
from ant_cli.views.text import printable, shorten

if TYPE_CHECKING:
    from ant_cli.views.prompts import Prompts


class Person:
    def __init__(self, watch: Watch, rules: Rules, interrupt: Callable[[], object]) -> None:
        self._watch, self._rules, self._interrupt = watch, rules, interrupt
        # Calls are answered side by side, but a person is asked one thing at a time.
        self._attention = asyncio.Lock()

    @cached_property
    def _prompts(self) -> "Prompts":
        from ant_cli.views.prompts import Prompts

        return Prompts(self._interrupt)

    async def message(self) -> str | None:
        """The log goes on meanwhile. None at the end of input, or of the session."""
        with self._watch.footer.hidden():
            typing = asyncio.ensure_future(self._prompts.message())
            following = asyncio.ensure_future(self._watch.follow(forever=True))
            try:
                await asyncio.wait([typing, following], return_when=asyncio.FIRST_COMPLETED)
            finally:
                typing.cancel()
                following.cancel()
                await asyncio.gather(typing, following, return_exceptions=True)
        if not following.cancelled():
            following.result()
        return None if typing.cancelled() else typing.result()

    async def answer(self, call: Call, state: SessionState) -> JsonObject | None:
        async with self._attention:
            # "Always" may have been said while this call waited its turn.
            if self._rules.allows(call):
                return confirmation(call, allow=True)
            with self._watch.footer.hidden():
                reply = await self._ask_about(call, state.threads[call.thread].label)
            if reply is None:
                await self._watch.explain(call, state)
            return reply

    async def _ask_about(self, call: Call, agent: str) -> JsonObject | None:
        # Part of the prompt, so that the log cannot come between the call and the question.
        subject = f"{agent} calls {call.label}: {shorten(printable(call_input(call.input)), 200)}"
        if call.need is Need.RESULT:
            text = await self._prompts.answer(subject, "Its result, or Enter to leave it waiting:")
            return result(call, text) if text else None
        question = "Allow it? [y]es, [a]lways, [n]o [reason]:"
        while (typed := await self._prompts.answer(subject, question)) is not None:
            word, _, reason = typed.partition(" ")
            if word.lower() in ("a", "always"):
                self._rules.allow.append(glob.escape(call.label))
            if word.lower() in ("y", "yes", "a", "always", "n", "no"):
                return confirmation(call, allow=word[0].lower() != "n", reason=reason.strip())
        return None
