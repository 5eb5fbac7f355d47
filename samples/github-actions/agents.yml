# Copy this to .github/workflows/. docs/ci.md explains the repository variables that it needs.
name: Agents

on:
  pull_request:
    types: [opened, reopened, synchronize, closed]
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      digest:
        description: The digest of a plan that you have read, from `ant plan`
        required: true

permissions:
  contents: read

# One run at a time, never cancelled halfway by the next. So two applies never overlap, and a pull request's
# preview is never pushed after it was discarded.
concurrency:
  group: ant-${{ github.event.number || 'apply' }}
  cancel-in-progress: false

env:
  # Naming the folder ships new files too. For flat files, use '*.md'.
  RESOURCES: .
  # The agent that a pull request previews.
  LEAD: lead
  # A draft is found by its name, so each repository that shares the workspace needs names of its own.
  DRAFT: pr-${{ github.event.number }}-${{ github.repository_id }}
  # The tool's git URL, pinned to a tag or commit: git+https://...@v0.2.0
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
    if: github.event_name == 'pull_request' && github.event.action != 'closed'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$ANT_SOURCE"
      - run: ant-cli validate --format github

  review:
    # A pull request from a fork gets no identity token.
    if: github.event.pull_request.head.repo.full_name == github.repository
    needs: validate
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
      pull-requests: write
      statuses: write
    env:
      GH_TOKEN: ${{ github.token }}
      PULL_REQUEST: ${{ github.event.number }}
      HEAD_COMMIT: ${{ github.event.pull_request.head.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          # The lockfile's history tells a revert from a change that someone made on the server.
          fetch-depth: 0
      - run: pipx install "$ANT_SOURCE"
      - name: Plan, and fail only if the plan is blocked
        run: |
          code=0
          ant-cli plan "$RESOURCES" --exit-code --format markdown > "$RUNNER_TEMP/comment.md" || code=$?
          [ "$code" = 0 ] || [ "$code" = 2 ]
          digest=$(tail -n 1 "$RUNNER_TEMP/comment.md" | grep -oE '[0-9a-f]{16}')
          gh api "repos/$GITHUB_REPOSITORY/statuses/$HEAD_COMMIT" --silent \
            -f state=success -f context=ant/plan -f description="$digest"
      - name: Preview
        run: |
          ant-cli drafts push "$LEAD" --draft-name "$DRAFT" --format json > "$RUNNER_TEMP/draft.json"
          words=$(jq -r '.id + if .environment_id then " --environment " + .environment_id else "" end' \
            "$RUNNER_TEMP/draft.json")
          printf '\n%s\n' "Try it: \`ant run $words\`" >> "$RUNNER_TEMP/comment.md"
      - name: Compare with what is deployed, and fail if a case is worse
        if: hashFiles('evals/**/*.md') != ''
        run: |
          # Until the first apply there is nothing to compare with, so every case has to pass.
          against=()
          if ant-cli id "$LEAD" &> /dev/null; then against=(--against deployed); fi
          exec ant-cli eval "${against[@]}" --yes --max-cost 20 --format markdown > "$RUNNER_TEMP/eval.md"
      - name: Comment
        if: ${{ !cancelled() }}
        run: |
          ours='.comments[] | select(.viewerDidAuthor and (.body | startswith("<!-- ant -->"))) | .url'
          gh pr view "$PULL_REQUEST" --json comments --jq "$ours" |
            while read -r url; do gh api -X DELETE "repos/$GITHUB_REPOSITORY/issues/comments/${url##*-}"; done
          # The plan and the comparison each fit a comment, but together they may not.
          for file in "$RUNNER_TEMP/comment.md" "$RUNNER_TEMP/eval.md"; do
            [ -s "$file" ] || continue
            { echo '<!-- ant -->'; cat "$file"; } | gh pr comment "$PULL_REQUEST" --body-file -
          done

  discard:
    if: github.event.action == 'closed' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          ref: main
      - run: pipx install "$ANT_SOURCE"
      - run: ant-cli drafts discard "$DRAFT" --yes

  apply:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
      pull-requests: read
      statuses: read
    steps:
      - uses: actions/checkout@v4
        with:
          # The branch, not this push's commit: an earlier run may have committed the lockfile since.
          ref: main
          fetch-depth: 0
      - run: pipx install "$ANT_SOURCE"
      - name: Find the digest of the plan that was reviewed
        env:
          GH_TOKEN: ${{ github.token }}
          DIGEST: ${{ inputs.digest }}
        run: |
          head=$(gh api "repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" --jq '.[0].head.sha // empty')
          if [ -z "$DIGEST" ] && [ -n "$head" ]; then
            DIGEST=$(gh api "repos/$GITHUB_REPOSITORY/commits/$head/status" \
              --jq '.statuses[] | select(.context == "ant/plan") | .description')
          fi
          echo "DIGEST=${DIGEST//[^0-9a-f]/_}" >> "$GITHUB_ENV"
      # A direct push, or a pull request from a fork, had no plan to review, and applies as it stands.
      # With exec, a cancelled job's signal reaches ant, which then records the writes in flight.
      - run: exec ant-cli apply "$RESOURCES" --yes ${DIGEST:+--expect "$DIGEST"}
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
