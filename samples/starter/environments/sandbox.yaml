# The container that sessions run in. This one cannot reach the network.
config:
  type: cloud
  networking: {type: limited}
