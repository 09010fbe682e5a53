//go:build live

package server_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"agentctl/internal/server"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

// driver uses the example page as a person would, and reports what it showed.
// Its image holds back the load event, at which Chromium takes its picture.
const driver = `<!doctype html>
<body style="margin:0"><iframe src="/web/" style="border:0;width:100vw;height:98vh"></iframe><img src="/hold" hidden>
<script>
document.querySelector("iframe").onload = async ({target}) => {
  const $ = (id) => target.contentDocument.getElementById(id);
  const until = async (ready) => { while (!ready()) await new Promise((wake) => setTimeout(wake, 20)); };
  const seen = [];
  const note = async (status) => {
    await until(() => $("status").textContent === status);
    seen.push([...$("log").querySelectorAll(".text, .tool, .failed")].map((part) => part.textContent).join("|"));
  };
  $("server").value = %q;
  $("token").value = "wrong";
  $("run").click();
  await note("failed");

  $("token").value = %q;
  $("run").click();
  await note("completed");

  $("run").click();
  await until(() => $("log").textContent.includes("so far"));
  $("stop").click();
  await note("cancelled");
  seen.push($("log").querySelectorAll(":not(div)").length + " other elements");
  fetch("/report", {method: "POST", body: JSON.stringify(seen)});
};
</script>`

// SCREENSHOT may name a PNG file in which to keep the page's last state.
func TestLiveWebExample(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal("this test needs chromium on PATH")
	}
	mux, reported := http.NewServeMux(), make(chan struct{})
	pages := httptest.NewServer(mux)
	defer pages.Close()

	const markup = `<img src=x onerror="alert(1)"> <b>bold</b>`
	calculate := llmtest.Call("calculator", `{"expression":"(3 + 4) * 5"}`)
	model := llmtest.Script(
		calculate, llmtest.Fail(llm.Errorf(llm.CodeNetwork, "it broke"), "void"), llmtest.Say("It is ", "35."),
		calculate, llmtest.Hang("Markup stays text: ", markup, "\nThe answer so far"))
	s := serve(t, loopback(t), agent.Config{Model: model.Model(), Tools: []tools.Tool{tools.Calculator()}}, server.Options{AllowOrigins: []string{pages.URL}})

	var seen []string
	mux.Handle("/web/", http.FileServer(http.Dir("../../examples")))
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, driver, s.url, token) })
	mux.HandleFunc("/report", func(_ http.ResponseWriter, r *http.Request) {
		defer close(reported)
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &seen) // the comparison below would fail
	})
	mux.HandleFunc("/hold", func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-reported:
		case <-r.Context().Done():
		}
	})

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	browser := exec.CommandContext(ctx, chromium, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--window-size=900,700",
		"--user-data-dir="+t.TempDir(), "--screenshot="+cmp.Or(os.Getenv("SCREENSHOT"), filepath.Join(t.TempDir(), "page.png")), pages.URL)
	if os.Geteuid() == 0 {
		browser.Args = append(browser.Args, "--no-sandbox") // it does not start as root otherwise
	}
	browser.WaitDelay = 5 * time.Second
	printed, err := browser.CombinedOutput()
	select {
	case <-reported:
	default:
		t.Fatalf("the page never finished: %v\n%s", err, printed)
	}
	const call = `calculator {"expression":"(3 + 4) * 5"}→ 35|`
	equal(t, "the page", seen, []string{
		"the token is missing or wrong; send the header `Authorization: Bearer TOKEN`",
		call + "It is 35.",
		call + "Markup stays text: " + markup + "\nThe answer so far|the run was cancelled by a DELETE request",
		"0 other elements",
	})
}
