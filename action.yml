name: ant
description: Reviews changes to Claude Managed Agents on a pull request, and applies the reviewed plan on merge.

inputs:
  command:
    description: "`review` on a pull request, or `apply` on the branch that it merges into."
    required: true
  directory:
    description: The project's folder.
    default: .
  paths:
    description: What to plan and apply, as files, folders or globs in that folder, separated by spaces.
    default: .
  max-cost:
    description: The most that one review's evals may spend, in dollars.
    default: "20"
  preview:
    description: An agent to push as a draft, for reviewers to try.
    default: ""
  digest:
    description: For `apply`, the digest of a plan that a person has read, in place of a pull request's.
    default: ""
  token:
    description: The GitHub token for statuses and comments.
    default: ${{ github.token }}

# Each step is a function in scripts/action.sh. With `exec`, a cancelled job's signal reaches ant.
runs:
  using: composite
  steps:
    - id: start
      name: Install, and withdraw any earlier digest
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        COMMAND: ${{ inputs.command }}
        GH_TOKEN: ${{ inputs.token }}
      run: exec "$GITHUB_ACTION_PATH/scripts/action.sh" start

    - name: Validate and plan
      if: inputs.command == 'review'
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        GH_TOKEN: ${{ inputs.token }} # For skills on GitHub.
        PATHS: ${{ inputs.paths }}
        PREVIEW: ${{ inputs.preview }}
      run: exec "$GITHUB_ACTION_PATH/scripts/action.sh" plan
    # An eval runs the pull request's own commands, so this step gets no GitHub token.
    - id: evaluate
      name: Evaluate
      if: inputs.command == 'review'
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        MAX_COST: ${{ inputs.max-cost }}
      run: exec "$GITHUB_ACTION_PATH/scripts/action.sh" evaluate
    - name: Comment, and record the digest if all passed
      if: ${{ !cancelled() && inputs.command == 'review' && steps.start.outcome == 'success' }}
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        GH_TOKEN: ${{ inputs.token }}
        OUTCOME: ${{ steps.evaluate.outcome }}
      run: exec "$GITHUB_ACTION_PATH/scripts/action.sh" report

    - name: Apply the plan, if it was reviewed
      if: inputs.command == 'apply'
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        DIGEST: ${{ inputs.digest }}
        GH_TOKEN: ${{ inputs.token }}
        PATHS: ${{ inputs.paths }}
      run: exec "$GITHUB_ACTION_PATH/scripts/action.sh" apply
    - name: Commit the lockfile, even if the apply failed
      if: ${{ always() && inputs.command == 'apply' }}
      shell: bash
      working-directory: ${{ inputs.directory }}
      run: exec "$GITHUB_ACTION_PATH/scripts/action.sh" commit_lockfile
    - name: Discard the drafts of closed pull requests and killed evals
      if: ${{ !cancelled() && inputs.command == 'apply' && steps.start.outcome == 'success' }}
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        GH_TOKEN: ${{ inputs.token }}
      run: exec "$GITHUB_ACTION_PATH/scripts/action.sh" sweep
