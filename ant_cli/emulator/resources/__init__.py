"""The API's resources. A module that serves one exports `ENDPOINTS`; the rest hold their rules.

The SDK and the documentation leave these points open, so the hosted API is most likely to differ there.

- All kinds: names may repeat, and archiving twice changes nothing. Null on create counts as omitted, as it
  does for `metadata`, `effort` and an environment's `config`. Lists are newest first, but threads and events
  are oldest first and memories go by path. A page has at most 100 environments or sessions, and by default 20
  events.
- Agents: any model is accepted, with any speed, effort or budget; `models` guesses default efforts and whose
  advice is redacted. An omitted skill version reads as `latest`. Each custom tool, `configs` entry or bare
  toolset counts towards 256 tools. Two toolsets for one MCP server, or an `input_schema` that is no object,
  get 400. `{type: self}` follows each new version. An archived member blocks only updates that send
  `multiagent`.
- A reference to something missing gets 400 from an agent, and 404 from a deployment or a session.
- Environments: an update keeps the package managers that it leaves out. A cloud one's work queue gets 400.
- Deployments: a schedule that never fires gets 400. A time that the clocks skip is left out, and one that
  they repeat is listed once. A run by hand works while paused, and its failure pauses nothing.
- Sessions: skills clash only if two custom ones on one agent share a name. A workflow run's threads terminate
  as they finish. Filtering a thread's events gets 400. `session_thread_id` on an answer is ignored.
- Files: an upload can be downloaded until it expires, and a session's copy never expires.
- Memories: `/a` and `/a/b` may both exist. Redacting the current version gets 400. Stores need the memory
  beta.
- Credentials: `expires_at: null` clears the expiry. No `injection_location` means both body and header.
"""
