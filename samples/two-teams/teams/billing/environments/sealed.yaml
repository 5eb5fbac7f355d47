# Billing's sessions cannot reach the network.
config:
  type: cloud
  networking: {type: limited}
