//go:build live && linux

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A trial is what Harbor reports of one run on one task.
type trial struct {
	Verifier struct {
		Rewards struct{ Reward float64 }
	} `json:"verifier_result"`
	Agent struct {
		InputTokens int     `json:"n_input_tokens"`
		Cost        float64 `json:"cost_usd"`
	} `json:"agent_result"`
	Exception struct {
		Message string `json:"exception_message"`
	} `json:"exception_info"`
}

func TestLiveHarbor(t *testing.T) {
	if output, err := exec.Command("make", "-C", "../..", "build").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	harbor := filepath.Join(filepath.Dir(installPython(t, "harbor", []string{"harbor==0.26.0"})), "harbor")
	for name, c := range map[string]struct {
		replies   []string
		reward    float64
		steps     int
		exception string
	}{
		"solved":   {replies: []string{`call shell {"command":"sort -u fruit.txt >/tmp/sorted.txt"}`, "say Done."}, reward: 1, steps: 2},
		"given up": {replies: []string{`call give_up {"reason":"no"}`}, steps: 1},
		"bad key":  {replies: []string{"status 401"}, exception: "agentctl exited with 1"},
	} {
		t.Run(name, func(t *testing.T) {
			got := runInHarbor(t, harbor, scripted(t, c.replies...))
			if got.Verifier.Rewards.Reward != c.reward {
				t.Errorf("the reward is %v, want %v", got.Verifier.Rewards.Reward, c.reward)
			}
			if got.Agent.InputTokens != 100*c.steps || got.Agent.Cost != float64(c.steps) {
				t.Errorf("it used %+v in %d steps", got.Agent, c.steps)
			}
			message := got.Exception.Message
			if (message == "") != (c.exception == "") || !strings.Contains(message, c.exception) {
				t.Errorf("the exception is %q, want %q", message, c.exception)
			}
		})
	}
}

// runInHarbor runs our task, with a price that makes each step cost a dollar.
func runInHarbor(t *testing.T, harbor string, provider []string) (result trial) {
	jobs := t.TempDir()
	args := []string{
		"run", "--path=testdata/harbor/task", "--jobs-dir=" + jobs, "--env=bubblewrap_environment:Bubblewrap",
		"--agent=agentctl_agent:Agentctl", "--model=openai/m", "--ae=AGENTCTL_PRICE=10000,0", "--ae=AGENTCTL_MAX_COST=none",
	}
	for _, variable := range provider {
		args = append(args, "--ae="+variable)
	}
	cmd := exec.CommandContext(t.Context(), harbor, args...)
	cmd.Dir = "../.."
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "PYTHONPATH=examples/harbor:testdata/harbor", "PYTHONDONTWRITEBYTECODE=1",
		"HARBOR_TELEMETRY=0", "LITELLM_LOCAL_MODEL_COST_MAP=True", // so that it calls no other host
	}
	output, err := cmd.CombinedOutput()
	reports, _ := filepath.Glob(filepath.Join(jobs, "*", "*", "result.json"))
	if len(reports) != 1 {
		t.Fatalf("%v, with the reports %v\n%s", err, reports, output)
	}
	report, err := os.ReadFile(reports[0])
	check(t, err)
	check(t, json.Unmarshal(report, &result))
	return result
}
