name: research-team
description: Reaches the agents' MCP servers and nothing else.
config:
  type: cloud
  networking:
    type: limited
    allow_mcp_servers: true
