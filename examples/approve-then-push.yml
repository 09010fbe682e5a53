on: workflow_dispatch
jobs:
  propose: # The model's job cannot push. All that leaves it is a patch.
    runs-on: ubuntu-latest
    permissions: {contents: read}
    steps:
      - {uses: actions/checkout@v5, with: {persist-credentials: false}}
      - {id: fix, uses: ./.github/agentctl, env: {ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}"},
         with: {task: Fix the build, model: anthropic/claude-sonnet-4-6, tools: "write,shell", until: make test, max-cost: "2", args: --fail-on=unchanged}}
      - {uses: actions/upload-artifact@v4, with: {name: fix, path: "${{ steps.fix.outputs.patch }}"}}
  push: # This one runs no model, and none of the patched code.
    needs: propose
    environment: approved # Give it required reviewers in the repository's settings, or nothing waits.
    runs-on: ubuntu-latest
    permissions: {contents: write}
    steps:
      - uses: actions/checkout@v5
      - {uses: actions/download-artifact@v5, with: {name: fix, path: "${{ runner.temp }}"}}
      - run: git apply --cached "$RUNNER_TEMP/changes.patch" && git -c user.name=agentctl -c user.email= commit -m "Fix the build" && git push origin "HEAD:refs/heads/agentctl/$GITHUB_RUN_ID"
