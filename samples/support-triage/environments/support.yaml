name: support-triage
description: Reaches no host. Orders are looked up on your side, by a custom tool.
config:
  type: cloud
  networking:
    type: limited
