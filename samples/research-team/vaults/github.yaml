# This file makes the vault. To put the token in it: ant vaults set-credential github --mcp-server github
display_name: GitHub, read-only
metadata:
  used_by: research-team
