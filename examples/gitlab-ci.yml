# Drafts release notes for a tag. GitLab runs the job again only after exit 75:
# a rate limit, an outage or a network fault. A bad key fails at once.
#
# Needs GitLab 16.11, an image with git and agentctl, and the key as a masked
# CI/CD variable. The script is tested; the job has not been run on GitLab.
release-notes:
  rules:
    - if: $CI_COMMIT_TAG
  variables:
    AGENTCTL_MODEL: anthropic/claude-sonnet-4-6
    GIT_DEPTH: "0"
  # The answer goes to a file, and -v shows progress that is safe in the log.
  # Without `|| exit $?`, some runners report every failure as exit 1.
  script:
    - |
      previous=$(git describe --tags --abbrev=0 HEAD^ 2>/dev/null) || previous=
      git log --no-merges --format='- %s' "${previous:+$previous..}HEAD" -- >commits.txt
      agentctl run -v -f - --timeout 10m --log run.ndjson \
        "Write release notes in Markdown from these commits." <commits.txt >notes.md || exit $?
  retry:
    max: 2
    exit_codes: 75
  artifacts:
    when: always
    paths: [notes.md, run.ndjson]
