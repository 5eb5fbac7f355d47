#!/usr/bin/env bash
# The steps of action.yml. Each runs in the project's folder, and the argument names it.
set -euo pipefail

# Projects in one repository keep their statuses, comments and previews apart.
folder=$(git rev-parse --show-prefix)
context="ant/plan${folder:+ $folder}"
draft_suffix="$GITHUB_REPOSITORY_ID-$(cksum <<< "$folder" | cut -d' ' -f1)"
reports="$RUNNER_TEMP/ant-reports"
repository="repos/$GITHUB_REPOSITORY"
# ant expands the globs.
read -rd '' -a paths <<< "${PATHS:-.}" || true

fail() {
  echo "::error::$1"
  exit 1
}

pull_request() { jq -r ".pull_request.$1" "$GITHUB_EVENT_PATH"; }

# GitHub gives a fork's job, and Dependabot's, no credentials and no right to write.
is_trusted() {
  [ "$(pull_request head.repo.full_name)" = "$GITHUB_REPOSITORY" ] && [ "$GITHUB_ACTOR" != 'dependabot[bot]' ]
}

set_status() {
  gh api "$repository/statuses/$(pull_request head.sha)" --silent \
    -f context="$context" -f state="$1" -f description="$2"
}

start() {
  case "$COMMAND $GITHUB_EVENT_NAME" in
    "review pull_request") if is_trusted; then set_status pending "Planning and evaluating"; fi ;;
    "apply push" | "apply workflow_dispatch") ;;
    *) fail "The command is review, on pull_request; or apply, on push or workflow_dispatch." ;;
  esac
  rm -rf "$reports"
  mkdir "$reports"
  pipx install "$GITHUB_ACTION_PATH"
}

plan() {
  ant-cli validate --format github
  if ! is_trusted; then
    echo "::notice::Only validated, since this job has no credentials. To apply it, a person must give its digest."
    return
  fi

  local code=0 draft
  ant-cli plan "${paths[@]}" --exit-code --format markdown > "$reports/plan.md" || code=$?
  [ "$code" = 0 ] || [ "$code" = 2 ] || fail "The plan failed, or is blocked."

  if [ -n "$PREVIEW" ]; then
    draft=$(ant-cli drafts push "$PREVIEW" --draft-name "pr-$(pull_request number)-$draft_suffix" --format json)
    jq -r '"Try it: `ant run \(.id)\(if .environment_id then " --environment " + .environment_id else "" end)`"' \
      <<< "$draft" > "$reports/preview.md"
  fi
}

evaluate() {
  is_trusted || return 0
  # Any other failure of the dry run comes again below, and fails the step.
  if [[ $(ant-cli eval . --dry-run 2>&1) == "error: there are no cases in "* ]]; then
    echo "::notice::There are no eval cases."
    return
  fi
  exec ant-cli eval . --against deployed --yes --max-cost "$MAX_COST" --format markdown > "$reports/eval.md"
}

report() {
  is_trusted || return 0
  local number marker="<!-- $context -->" url file
  number=$(pull_request number)
  gh pr view "$number" --json comments |
    jq -r --arg marker "$marker" '.comments[] | select(.viewerDidAuthor and (.body | startswith($marker))) | .url' |
    while read -r url; do gh api -X DELETE "$repository/issues/comments/${url##*-}"; done
  # Each fits a comment, but together they may not.
  for file in "$reports"/{plan,preview,eval}.md; do
    if [ -s "$file" ]; then { echo "$marker"; cat "$file"; } | gh pr comment "$number" --body-file -; fi
  done

  # Last, so that a digest stands for a plan that passed and that reviewers could see.
  if [ "$OUTCOME" = success ]; then
    set_status success "$(tail -n 1 "$reports/plan.md" | grep -oE '[0-9a-f]{16}')"
  else
    set_status failure "The files, the plan or the evals failed"
  fi
}

# Not just this push's pull request: GitHub drops a waiting run when another is queued, so the head may hold
# several merges. A digest covers all that a plan writes and overwrites, so any match is that very plan.
was_reviewed() {
  local heads head
  heads=$(gh api -X GET "$repository/pulls" -f state=closed -f base="$(git branch --show-current)" \
    -f sort=updated -f direction=desc -f per_page=50 | jq -r '.[] | select(.merged_at) | .head.sha')
  for head in $heads; do
    gh api "$repository/commits/$head/status?per_page=100" | jq -e --arg context "$context" --arg digest "$1" \
      'any(.statuses[]; .context == $context and .state == "success" and .description == $digest)' > /dev/null &&
      return
  done
  return 1
}

apply() {
  git symbolic-ref --quiet HEAD > /dev/null || fail "Check out the branch, so that the lockfile can be pushed."
  if [ -z "$DIGEST" ]; then
    local plan
    plan=$(ant-cli plan "${paths[@]}" --format json)
    DIGEST=$(jq -r .digest <<< "$plan")
    if [ "$(jq '.changes | length' <<< "$plan")" != 0 ] && ! was_reviewed "$DIGEST"; then
      ant-cli plan "${paths[@]}" --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
      fail "Nothing was applied: no merged pull request passed with this plan. Read it, then run this workflow with its digest."
    fi
  fi
  exec ant-cli apply "${paths[@]}" --yes --expect "$DIGEST"
}

commit_lockfile() {
  git ls-files -z --modified --others -- ':(top,glob)**/claude-lock.json' | xargs -0r git add --force --
  if git diff --cached --quiet; then return; fi
  git config user.name "github-actions[bot]"
  git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
  git commit -m "Record applied agents"
  # A merge can land between the pull and the push.
  for _ in 1 2 3; do
    git pull --rebase && git push && return
  done
  fail "The lockfile could not be pushed. Run ant apply --adopt, and commit the result."
}

# Here, since no workflow runs for a pull request that is closed while it has conflicts, nor after a job is killed.
sweep() {
  local names evals numbers number
  names=$(ant-cli drafts list --format json | jq -r '.[].name')
  # An eval discards its own draft. One this old belongs to no eval that is still running.
  read -rd '' -a evals < <(grep -xE 'eval-[0-9a-f]{8}' <<< "$names") || true
  if [ "${#evals[@]}" != 0 ]; then
    ant-cli drafts discard "${evals[@]}" --older-than 2d --yes || echo "::warning::Old evals' drafts are kept."
  fi
  numbers=$(sed -nE "s/^pr-([0-9]+)-$draft_suffix$/\1/p" <<< "$names")
  for number in $numbers; do
    if [ "$(gh api "$repository/pulls/$number" | jq -r .state)" = closed ]; then
      ant-cli drafts discard "pr-$number-$draft_suffix" --yes || echo "::warning::The preview of #$number is kept."
    fi
  done
}

"$1"
