# This file makes the vault. The token that goes in it is never written in a file.
display_name: GitHub, read-only
metadata:
  used_by: research-team
