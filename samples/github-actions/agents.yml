# Copy this to .github/workflows/. docs/ci.md explains the repository variables that it needs.
name: Agents

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  # Naming the folder ships new files too. For flat files, use '*.md'.
  RESOURCES: .
  # The tool's git URL, pinned to a tag or commit: git+https://...@v0.1.0
  ANT_SOURCE: ${{ vars.ANT_SOURCE }}
  ANTHROPIC_FEDERATION_RULE_ID: ${{ vars.ANTHROPIC_FEDERATION_RULE_ID }}
  ANTHROPIC_ORGANIZATION_ID: ${{ vars.ANTHROPIC_ORGANIZATION_ID }}
  ANTHROPIC_SERVICE_ACCOUNT_ID: ${{ vars.ANTHROPIC_SERVICE_ACCOUNT_ID }}
  ANTHROPIC_WORKSPACE_ID: ${{ vars.ANTHROPIC_WORKSPACE_ID }}

defaults:
  run:
    shell: bash

jobs:
  validate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$ANT_SOURCE"
      - run: ant-cli validate --format github

  plan:
    # A pull request from a fork gets no identity token.
    if: github.event.pull_request.head.repo.full_name == github.repository
    needs: validate
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$ANT_SOURCE"
      - name: Plan, and fail only if the plan is blocked
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.number }}
        run: |
          code=0
          ant-cli plan "$RESOURCES" --exit-code --format markdown > "$RUNNER_TEMP/plan.md" || code=$?
          if [ "$code" != 1 ]; then
            gh pr comment "$PULL_REQUEST" --body-file "$RUNNER_TEMP/plan.md" --edit-last --create-if-none
          fi
          [ "$code" = 0 ] || [ "$code" = 2 ]

  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    # One run at a time, and never cancelled halfway by the next.
    concurrency:
      group: ant-apply
      cancel-in-progress: false
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          # The branch, not this push's commit: an earlier run may have committed the lockfile since.
          ref: main
      - run: pipx install "$ANT_SOURCE"
      # With exec, a cancelled job's signal reaches ant, which then records the writes in flight.
      - run: exec ant-cli apply "$RESOURCES" --yes
      - name: Commit the lockfile, even if the apply failed
        if: always()
        run: |
          [ -n "$(git status --porcelain claude-lock.json)" ] || exit 0
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add claude-lock.json
          git commit -m "Record applied agents"
          git pull --rebase
          git push
