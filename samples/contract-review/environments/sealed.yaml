name: contract-review
description: No network, so that no contract can leave the session.
config:
  type: cloud
  networking: {type: limited}
