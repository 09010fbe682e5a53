# Gives an agent a second agent as a tool. The second reads the files in a
# context of its own, and only its answer enters the first one's.
#
#   export AGENTCTL_MODEL=anthropic/claude-sonnet-4-5
#   agentctl run -c subagent.yaml "How do errors become exit codes here?"
#
# Each run has its own limits, and the first one's cost leaves out the second's.
system: You cannot read files. Ask the researcher, one self-contained question a call.
max-steps: 10
commands:
  - name: researcher
    description: Answer a question about the files in this folder
    input:
      type: object
      properties: {question: {type: string}}
      required: [question]
    # The call's arguments arrive on stdin, so no shell or flag parser reads them.
    # A run that fails prints no answer, and the first agent is told of the error.
    run:
      - agentctl
      - run
      - --no-config
      - --tools=read
      - --max-steps=20
      - Answer the question in this JSON from the files. Be brief, and cite paths.
    read-only: true
    timeout: 5m
    # A child inherits no flag, and gets no key or AGENTCTL_* variable unless it
    # is named here. Name your provider's key.
    pass-env: [AGENTCTL_MODEL, AGENTCTL_BASE_URL, ANTHROPIC_API_KEY, OPENAI_API_KEY]
