package output

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"agentctl/pkg/agent"
	"agentctl/pkg/x/clip"
)

// summaryLimit stays under the 1 MiB past which GitHub drops a step's summary.
const summaryLimit = 900 << 10

// github is the view for the log of GitHub Actions. Each line starts with a sign
// of our own, and none is wrapped: the runner masks only whole secrets.
type github struct {
	transcript
	w io.Writer

	summary     io.Writer
	summarySize int
	title       string
	inGroup     bool
}

func newGitHub(w io.Writer, view View) Printer {
	return &github{w: w, summary: view.Summary, transcript: transcript{
		page: page{color: view.Color}, text: block{"│ ", "│ ", plain}, excerptEnds: 20,
	}}
}

func (g *github) Print(event agent.Event) {
	held := len(g.out)
	switch e := event.(type) {
	case *agent.RunStart:
		g.start(e, "")
	case *taskStart:
		g.start(e.RunStart, e.ID)
	case *agent.StepStart:
		g.endGroup()
		g.add(e)
		g.inGroup = true
		g.command("group", describeStep(e))
	case *agent.StepEnd:
		g.add(e)
		g.endGroup()
	case *agent.Warning:
		g.command("warning title=agentctl", e.Warning)
	case *agent.Done:
		g.finish(e.Result)
	default:
		g.add(event)
	}
	// Only whole lines go out, so that no line of stderr can end one early.
	if last := bytes.LastIndexByte(g.out[held:], '\n'); last >= 0 {
		_, _ = g.w.Write(g.out[:held+last+1])
		g.out = append(g.out[:0], g.out[held+last+1:]...)
	}
}

func (g *github) start(start *agent.RunStart, id string) {
	g.title = describeRun(start, id)
	g.note("●", dim, Inert(g.title))
}

func (g *github) finish(result *agent.Result) {
	g.endGroup()
	if result.Status == agent.StatusCompleted {
		g.paragraph(g.text, result.Output.Text) // again, because groups start out folded
	} else {
		g.command("error title=agentctl", string(result.Error))
	}
	g.outcome(result)
	g.summarize(result)
}

func (g *github) endGroup() {
	if g.inGroup {
		g.command("endgroup", "")
	}
	g.inGroup = false
}

// command writes one of GitHub's workflow commands.
func (g *github) command(name, message string) {
	g.end()
	g.out = fmt.Appendf(g.out, "::%s::%s\n", name, strings.ReplaceAll(Inert(message), "%", "%25"))
}

// summarize puts all that is not our own in code blocks, where Markdown has no
// links, images or HTML.
func (g *github) summarize(result *agent.Result) {
	if g.summary == nil || g.summarySize > summaryLimit {
		return
	}
	heading, body := "✅ agentctl completed", result.Output.Text
	if result.Status != agent.StatusCompleted {
		heading, body = "❌ agentctl did not complete", string(result.Error)
		if result.LastText != "" {
			body += "\n\nThe model last said:\n" + result.LastText
		}
	}
	facts := append([]string{g.title, describeResult(result)}, describeWork(result)...)
	text := fmt.Sprintf("\n### %s\n\n%s\n%s", heading, codeBlock(body), codeBlock(strings.Join(facts, "\n")))
	g.summarySize += len(text)
	if g.summarySize > summaryLimit {
		text = "\nThe other runs are in the log only.\n"
	}
	_, _ = io.WriteString(g.summary, text)
}

// codeBlock fences text with more backticks than it has in a row.
func codeBlock(text string) string {
	text = strings.Trim(clip.String(withoutControls(text)), "\n")
	longest, run := 2, 0
	for _, r := range text {
		if r == '`' {
			run++
		} else {
			run = 0
		}
		longest = max(longest, run)
	}
	// GitHub's parser counts a fence only up to 255.
	if longest > 80 {
		text, longest = strings.ReplaceAll(text, "```", "``` "), 3
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "text\n" + text + "\n" + fence + "\n"
}
