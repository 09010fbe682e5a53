name: agentctl
description: Run a tool-using LLM agent, show it live in the log, and pass its answer on.

inputs:
  task:
    description: What the agent is to do.
    required: true
  model:
    description: The model, as provider/model. Give the provider's key in the step's env.
  system:
    description: The system prompt.
  files:
    description: Files to attach, one path a line.
  tools:
    description: The groups of tools to grant, such as "read,shell". None by default.
  schema:
    description: A JSON Schema that the answer must fit, as a path or as JSON.
  until:
    description: A command that must succeed before the answer counts.
  assert:
    description: A command that judges the final answer once, such as "jq -e .approve".
  prove:
    description: If true, the change must bring a test that fails without it.
  if-failing:
    description: If true, call no model when the check passes already.
  branch:
    description: A local branch to commit the change to. The checkout stays as it is, and nothing is pushed.
  session:
    description: A file that keeps the conversation and an undelivered change, for a later job to go on from.
  apply:
    description: When changes reach the checkout - on-success (the default), live or never.
  attempts:
    description: How many tries to make side by side. The first to pass its checks is kept.
  max-steps:
    description: The most replies that the model may give.
  max-cost:
    description: The most that the run may cost, in US dollars.
  timeout:
    description: The time for the whole run, such as 10m.
  config:
    description: A YAML file of settings.
  args:
    description: More arguments for "agentctl run", one a line and without quotes, such as --deny=shell(git push*)
  working-directory:
    description: The folder to run in. Other paths are relative to it.
    default: .
  binary:
    description: An installed agentctl to run. By default the action builds its own.

outputs:
  output:
    description: The answer, or with a schema its JSON. Empty unless the run completed.
    value: ${{ steps.run.outputs.output }}
  status:
    description: How the run ended, such as completed, check_failed or timed_out.
    value: ${{ steps.run.outputs.status }}
  cost:
    description: What the run cost in US dollars. Empty if that is unknown.
    value: ${{ steps.run.outputs.cost }}
  changed:
    description: Whether the run changed any file, as true or false. By default only a completed run changes the checkout.
    value: ${{ steps.run.outputs.changed }}
  patch:
    description: The path of the run's changes, for "git apply". Empty if there are none.
    value: ${{ steps.run.outputs.patch }}
  commit:
    description: The new tip of the branch. Empty if no commit was delivered.
    value: ${{ steps.run.outputs.commit }}
  evidence:
    description: What the checks showed at each stage, as JSON. Empty without checks.
    value: ${{ steps.run.outputs.evidence }}
  events:
    description: The path of a file with the run's events.
    value: ${{ steps.run.outputs.events }}

runs:
  using: composite
  steps:
    - id: job-go
      if: inputs.binary == ''
      shell: bash
      run: printf '%s\n' "root=$(go env GOROOT 2>/dev/null)" "toolchain=${GOTOOLCHAIN-}" >>"$GITHUB_OUTPUT"

    - if: inputs.binary == ''
      uses: actions/setup-go@v6
      with:
        go-version: 1.26.x # go.mod's version would be the first release, without its security fixes
        check-latest: true
        cache: false # its key could only come from the job's own files

    - id: build
      if: inputs.binary == ''
      shell: bash
      env:
        JOB_GOROOT: ${{ steps.job-go.outputs.root }}
        JOB_GOTOOLCHAIN: ${{ steps.job-go.outputs.toolchain }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action.sh" build

    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        # Each INPUT_FLAG_ becomes the flag of its name.
        INPUT_FLAG_MODEL: ${{ inputs.model }}
        INPUT_FLAG_SYSTEM: ${{ inputs.system }}
        INPUT_FLAG_TOOLS: ${{ inputs.tools }}
        INPUT_FLAG_SCHEMA: ${{ inputs.schema }}
        INPUT_FLAG_UNTIL: ${{ inputs.until }}
        INPUT_FLAG_ASSERT: ${{ inputs.assert }}
        INPUT_FLAG_PROVE: ${{ inputs.prove }}
        INPUT_FLAG_IF_FAILING: ${{ inputs.if-failing }}
        INPUT_FLAG_BRANCH: ${{ inputs.branch }}
        INPUT_FLAG_SESSION: ${{ inputs.session }}
        INPUT_FLAG_APPLY: ${{ inputs.apply }}
        INPUT_FLAG_ATTEMPTS: ${{ inputs.attempts }}
        INPUT_FLAG_MAX_STEPS: ${{ inputs.max-steps }}
        INPUT_FLAG_MAX_COST: ${{ inputs.max-cost }}
        INPUT_FLAG_TIMEOUT: ${{ inputs.timeout }}
        INPUT_FLAG_CONFIG: ${{ inputs.config }}
        INPUT_TASK: ${{ inputs.task }}
        INPUT_FILES: ${{ inputs.files }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BINARY: ${{ inputs.binary || steps.build.outputs.binary }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action.sh" run
