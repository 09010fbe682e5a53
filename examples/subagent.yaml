# Researchers read the files side by side, each in a context of its own, and only
# their answers enter the first agent's. One budget and one set of rules cover all.
#
#   agentctl run -c subagent.yaml "How do errors become exit codes here?"
system: Hand each self-contained question to the researcher, several at once if you can.
tools: [read]
max-total-tokens: 500000
agents:
  - name: researcher
    description: Answer a question about the files in this folder
    system: Answer from the files. Be brief, and cite paths.
    tools: [read]
    max-steps: 20
    # model: a smaller one of the same provider, or PROVIDER/MODEL
