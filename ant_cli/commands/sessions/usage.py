"""`ant usage`: what the workspace's sessions cost."""

from contextlib import aclosing

from ant_cli.api.errors import explained
from ant_cli.api.resources import read_each, unless_missing
from ant_cli.api.sessions import SessionApi, session_pages
from ant_cli.commands.context import Connection, connected
from ant_cli.commands.sessions.lookup import period
from ant_cli.trace.spending import Grouping, Spending
from ant_cli.values import JsonObject
from ant_cli.views.progress import Progress
from ant_cli.views.usage import show_usage


@connected
async def usage(connection: Connection, grouping: str, since: str | None) -> None:
    api, screen = connection.api, connection.screen
    spending = Spending(Grouping(grouping), connection.tracked.keys_by_id)

    async def with_threads(session: JsonObject) -> tuple[JsonObject, list[JsonObject]]:
        if not spending.by.needs_threads(session):
            return session, []
        # A session that was deleted after it was listed counts whole, for its lead.
        return session, await unless_missing(SessionApi(api, session["id"]).threads()) or []

    pages = session_pages(api, {"include_archived": "true", **period(since)})
    with explained("read the sessions"), Progress(screen.err, "Read", "session") as progress:
        async with aclosing(read_each(pages, with_threads, api.concurrency)) as batches:
            async for batch in batches:
                for session, threads in batch:
                    spending.add(session, threads)
                progress.advance(len(batch))
    show_usage(screen, spending)
