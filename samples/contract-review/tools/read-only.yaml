# Contracts are confidential: no shell, and no web.
type: agent_toolset_20260401
default_config: {enabled: false}
configs:
  - {name: read, enabled: true}
  - {name: glob, enabled: true}
  - {name: grep, enabled: true}
