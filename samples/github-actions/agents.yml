# Copy this to .github/workflows/, and point both `OWNER/ant-cli@COMMIT` at this tool. docs/ci.md has the rest.
name: Agents

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      digest:
        description: The digest of a plan that you have read
        required: true

# One at a time, and never cancelled halfway by the next.
concurrency:
  group: ${{ github.workflow }}-${{ github.event.number || 'apply' }}
  cancel-in-progress: false

env:
  ANTHROPIC_ORGANIZATION_ID: ${{ vars.ANTHROPIC_ORGANIZATION_ID }}
  ANTHROPIC_SERVICE_ACCOUNT_ID: ${{ vars.ANTHROPIC_SERVICE_ACCOUNT_ID }}
  ANTHROPIC_WORKSPACE_ID: ${{ vars.ANTHROPIC_WORKSPACE_ID }}

jobs:
  review:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions: {contents: read, id-token: write, pull-requests: write, statuses: write}
    env:
      ANTHROPIC_FEDERATION_RULE_ID: ${{ vars.ANTHROPIC_REVIEW_RULE_ID }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The lockfile's history tells a revert from a change on the server.
          persist-credentials: false # An eval's commands could read the token.
      - uses: OWNER/ant-cli@COMMIT
        with:
          command: review
          max-cost: 20

  apply:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    permissions: {contents: write, id-token: write, pull-requests: read, statuses: read}
    env:
      ANTHROPIC_FEDERATION_RULE_ID: ${{ vars.ANTHROPIC_APPLY_RULE_ID }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: main # Not this push's commit: an earlier run may have committed the lockfile since.
          fetch-depth: 0
      - uses: OWNER/ant-cli@COMMIT
        with:
          command: apply
          digest: ${{ inputs.digest }}
