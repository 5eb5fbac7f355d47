# The docs team's sessions can reach the help site, and nothing else.
config:
  type: cloud
  networking: {type: limited, allowed_hosts: [help.example.com]}
