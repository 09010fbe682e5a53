"""Runs agentctl in Harbor, to score it on Terminal-Bench or any other dataset.

With Harbor (`pip install harbor==0.26.0`) and Docker, from the top of a clone on Linux:

    make build && PYTHONPATH=examples/harbor harbor run -d terminal-bench@2.0 \\
      -a agentctl_agent:Agentctl -m anthropic/claude-sonnet-4-6 --ae ANTHROPIC_API_KEY="$ANTHROPIC_API_KEY"

Set any other flag as a variable, as in `--ae AGENTCTL_MAX_COST=2`. Each trial's events are in its
agent/events.ndjson, for `agentctl render`.

The container is the sandbox, and tasks change files all over it, so agentctl works in place with its
own sandbox off. It ends what its commands have started, so a task that wants a server left running fails.
"""

import json
import shlex
from pathlib import Path

import certifi
from harbor.agents.base import BaseAgent

PROGRAM = Path(__file__).resolve().parents[2] / "bin" / "agentctl"
INSTALLED = "/opt/agentctl"
FLAGS = ["--no-stdin", "--tools=write,shell", "--sandbox=off", "--no-checkpoint"]

# These say that the provider or the set-up failed. Any other exit is the model's doing, for the verifier to score.
FAULTS = {1, 2, 75, 126, 127}


class Agentctl(BaseAgent):
    @staticmethod
    def name():
        return "agentctl"

    def version(self):
        return None

    async def setup(self, environment):
        await environment.exec(f"mkdir -p {INSTALLED}/certificates", user="root")
        await environment.upload_file(PROGRAM, f"{INSTALLED}/agentctl")
        # Many images have no certificates.
        await environment.upload_file(certifi.where(), f"{INSTALLED}/certificates/public.pem")
        await environment.exec(f"chmod -R a+rX {INSTALLED}", user="root")

    async def run(self, instruction, environment, context):
        command = [f"{INSTALLED}/agentctl", "run", *FLAGS, f"--log={self.environment_logs_dir}/events.ndjson"]
        if self.model_name:
            command.append(f"--model={self.model_name}")
        command += ["--", instruction]
        result = await environment.exec(shlex.join(command), env={"SSL_CERT_DIR": f"/etc/ssl/certs:{INSTALLED}/certificates"})
        if result.return_code in FAULTS:
            raise RuntimeError(f"agentctl exited with {result.return_code}: {result.stderr or result.stdout}")

    def populate_context_post_run(self, context):
        """Adds up the steps, since a trial that timed out has no result."""
        steps = [event["step"] for event in self._events() if event["type"] == "step_end"]
        usages = [step["usage"] for step in steps if step["usage"]]
        costs = [step["cost"] for step in steps if step["cost"] is not None]
        context.n_input_tokens = sum(usage["inputTokens"] for usage in usages)
        context.n_cache_tokens = sum(usage["cachedTokens"] for usage in usages)
        context.n_output_tokens = sum(usage["outputTokens"] for usage in usages)
        context.cost_usd = sum(costs) if costs else None

    def _events(self):
        log = self.logs_dir / "events.ndjson"
        if not log.exists():
            return []
        *whole_lines, _torn = log.read_bytes().split(b"\n")
        return [json.loads(line) for line in whole_lines]
