"""`ant sessions files`: listing and downloading what a session wrote."""

from pathlib import Path

from ant_cli.commands.context import Connection, connected
from ant_cli.commands.sessions.lookup import about_session, open_session
from ant_cli.driver.outputs import download_outputs, downloadable, list_outputs
from ant_cli.views.sessions import show_files
from ant_cli.views.text import display_path


@connected
async def session_files(
    connection: Connection, session_name: str, folder: Path | None, force: bool, limit: int | None
) -> None:
    session, screen = open_session(connection, session_name), connection.screen
    with about_session(connection, f"get the files of {session.id}"):
        found = await list_outputs(connection.api, await session.read(), limit)
        if folder is not None:
            found = downloadable(found)
            paths = await download_outputs(connection.api, found, folder, force=force)
            if found and screen.wants_text:
                return screen.out.write("".join(f"{display_path(path)}\n" for path in paths))
    return screen.listing(found, "files", lambda: show_files(screen.out, found))
