# Label an issue "agentctl" to get a pull request. A member's review that asks for changes becomes
# a further commit, from the same conversation. Read an issue before you label it: its text is the task.
on:
  issues: {types: [labeled]}
  pull_request_review: {types: [submitted]}
env:
  BRANCH: ${{ github.event.pull_request.head.ref || format('agentctl/issue-{0}', github.event.issue.number) }}
concurrency: ${{ github.event.pull_request.head.ref || format('agentctl/issue-{0}', github.event.issue.number) }}
jobs:
  work:
    if: >-
      github.event.label.name == 'agentctl' ||
      github.event.review.state == 'changes_requested' &&
      contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.review.author_association) &&
      github.event.pull_request.head.repo.full_name == github.repository &&
      startsWith(github.event.pull_request.head.ref, 'agentctl/')
    runs-on: ubuntu-latest
    permissions: {contents: write, pull-requests: write}
    steps:
      - uses: actions/checkout@v5 # The default branch, so that the action is not the model's version.
        with: {ref: "${{ github.event.repository.default_branch }}", fetch-depth: 0, persist-credentials: false}
      - id: branch
        run: if git rev-parse -q --verify "origin/$BRANCH"; then git branch "$BRANCH" "origin/$BRANCH"; fi
      - uses: actions/cache/restore@v4
        with: {path: "${{ runner.temp }}/session.ndjson", key: "${{ env.BRANCH }}:${{ github.run_id }}", restore-keys: "${{ env.BRANCH }}:"}
      - id: agent
        uses: ./.github/agentctl
        env: {ANTHROPIC_API_KEY: "${{ secrets.ANTHROPIC_API_KEY }}"}
        with:
          task: ${{ github.event.review.body || format('{0} {1}', github.event.issue.title, github.event.issue.body) }}
          model: anthropic/claude-sonnet-4-6
          tools: write,shell
          until: make test
          branch: ${{ env.BRANCH }}
          session: ${{ runner.temp }}/session.ndjson
          max-cost: "2"
      - id: push # Only this step has the token. The checkout's files are still those of the default branch.
        if: steps.agent.outputs.commit
        env: {GH_TOKEN: "${{ github.token }}", ISSUE: "${{ github.event.issue.number }}"}
        run: |
          gh auth setup-git
          git push origin "refs/heads/$BRANCH"
          if [ -n "$ISSUE" ]; then
            gh pr create --head "$BRANCH" --title "$(git log -1 --format=%s "$BRANCH" | cut -c1-200)" --body "Closes #$ISSUE"
          fi
      - uses: actions/cache/save@v4 # Also after a failure, so that a re-run goes on from there.
        if: always() && steps.push.outcome != 'failure'
        with: {path: "${{ runner.temp }}/session.ndjson", key: "${{ env.BRANCH }}:${{ github.run_id }}-${{ github.run_attempt }}"}
