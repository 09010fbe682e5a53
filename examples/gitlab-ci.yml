# Two jobs for GitLab 16.11 or later. They need an image with git and agentctl, and
# the key as a masked CI/CD variable. The scripts are tested; the jobs have not been
# run on GitLab.
.agentctl:
  variables:
    AGENTCTL_MODEL: anthropic/claude-sonnet-4-6
  # Exit 75 is a rate limit, an outage or a network fault. A bad key fails at once.
  # Without `|| exit $?` in a script, some runners report every failure as exit 1.
  retry:
    max: 2
    exit_codes: 75

# After a failure, leaves a patch that makes CHECK pass, with the original tests too.
# The sandbox has no network, so fetch dependencies in before_script.
suggest-fix:
  extends: .agentctl
  stage: .post
  when: on_failure
  variables:
    CHECK: make test
  script:
    - |
      agentctl run -n --stream --format=pretty --tools write,shell --until "$CHECK" \
        --apply never --patch fix.patch --max-cost 2 --timeout 20m "Fix the build" || exit $?
  artifacts:
    paths: [fix.patch]

# Drafts notes for a tag. The answer goes to a file, and -v shows progress that is safe in the log.
release-notes:
  extends: .agentctl
  rules:
    - if: $CI_COMMIT_TAG
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      previous=$(git describe --tags --abbrev=0 HEAD^ 2>/dev/null) || previous=
      git log --no-merges --format='- %s' "${previous:+$previous..}HEAD" -- >commits.txt
      agentctl run -v -f - --timeout 10m --log run.ndjson \
        "Write release notes in Markdown from these commits." <commits.txt >notes.md || exit $?
  artifacts:
    when: always
    paths: [notes.md, run.ndjson]
