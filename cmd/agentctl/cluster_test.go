//go:build live && linux

package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"agentctl/internal/providertest"
)

// These tests run the cluster examples on the engines of scripts/cluster-setup.sh.

// What the examples ask for.
const (
	exampleShards   = 16
	exampleBudget   = 50
	exampleTemplate = "Label this ticket: {{text}}"
	jobsOfShard     = 8
)

const tickets = 4000

// The shards that meet with trouble, of exampleShards.
const (
	killedShard  = 1
	evictedShard = 2
	refusedShard = 3
	outageShard  = exampleShards - 1
)

// A cluster runs its example, one batch at a time.
type cluster interface {
	// submit starts the batch on dir/tickets.csv.
	submit(t *testing.T, dir string, env []string, shards, budget int)
	// evict has the engine take a shard off its node.
	evict(t *testing.T, shard int)
	// outcomes returns nil until the engine has ended the batch.
	outcomes(t *testing.T) map[int]shardOutcome
}

type shardOutcome struct{ tries, lastExit int }

func TestLiveKubernetes(t *testing.T) { testCluster(t, startKubernetes) }

func TestLiveSlurm(t *testing.T) { testCluster(t, startSlurm) }

func testCluster(t *testing.T, start func(t *testing.T, programs string) cluster) {
	programs := os.Getenv("CLUSTER_PROGRAMS")
	if programs == "" {
		rerunInNamespaces(t)
		return
	}
	mustRun(t, exec.Command("ip", "link", "set", "lo", "up"))
	engine := start(t, programs)
	t.Run("failures", func(t *testing.T) { survivesFailures(t, engine) })
	t.Run("budget", func(t *testing.T) { keepsToOneBudget(t, engine) })
}

// rerunInNamespaces runs the test again where there is no network but loopback, and
// where no daemon can outlive it.
func rerunInNamespaces(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("these namespaces need root")
	}
	programs := mustRun(t, exec.Command("../../scripts/cluster-setup.sh"))
	cmd := exec.CommandContext(t.Context(), "unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child",
		os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "CLUSTER_PROGRAMS="+strings.TrimSpace(programs))
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	printed, err := cmd.CombinedOutput()
	t.Logf("\n%s", printed)
	check(t, err)
}

func survivesFailures(t *testing.T, engine cluster) {
	const outages = 3 // more than a killed shard may be retried
	b := newClusterBatch(t, engine, 0.01)
	refused, unavailable := firstTicketOf(refusedShard), firstTicketOf(outageShard)
	b.faults[refused] = []string{"status 400 refused"}
	b.faults[unavailable] = slices.Repeat([]string{"status 503 down"}, outages)

	want := sameOutcomes(exampleShards, 0)
	want[killedShard] = shardOutcome{tries: 2}
	want[evictedShard] = shardOutcome{tries: 2}
	want[refusedShard] = shardOutcome{tries: 1, lastExit: 1}
	want[outageShard] = shardOutcome{tries: outages + 1}
	b.runWithTrouble(want)
	b.wantReport(tickets - 1)

	before := b.bill()
	b.run(10, exampleBudget, sameOutcomes(10, 0))
	if more := b.bill().calls - before.calls; more != 1 {
		t.Errorf("10 shards made %d calls for the one task that was left", more)
	}
	b.wantReport(tickets)
}

func keepsToOneBudget(t *testing.T, engine cluster) {
	b := newClusterBatch(t, engine, 0.02) // all tickets cost $80
	wantBudgetKept := func() {
		if dollars := b.bill().dollars; math.Abs(dollars-exampleBudget) > exampleBudget/10 {
			t.Errorf("$%.2f was paid under --budget %d", dollars, exampleBudget)
		}
	}
	want := sameOutcomes(exampleShards, 3)
	want[killedShard] = shardOutcome{tries: 2, lastExit: 3}
	want[evictedShard] = shardOutcome{tries: 2, lastExit: 3}
	b.runWithTrouble(want)
	wantBudgetKept()
	before := b.bill()

	b.run(5, exampleBudget, sameOutcomes(5, 3))
	wantBudgetKept()

	b.run(7, 2*exampleBudget, sameOutcomes(7, 0))
	if again := b.bill().repeats - before.repeats; again > 0 {
		t.Errorf("other numbers of shards paid for %d tasks again", again)
	}
	b.wantReport(tickets)
}

func sameOutcomes(shards, exit int) map[int]shardOutcome {
	outcomes := map[int]shardOutcome{}
	for shard := range shards {
		outcomes[shard] = shardOutcome{tries: 1, lastExit: exit}
	}
	return outcomes
}

// A clusterBatch is a folder of tickets, and the provider that bills for them.
type clusterBatch struct {
	t      *testing.T
	engine cluster
	dir    string
	env    []string
	price  float64 // of a call

	mu      sync.Mutex
	faults  map[int][]string // the first replies for a ticket, which are free
	paid    map[int]int      // calls, by ticket
	calls   map[int]int      // by shard
	hanging map[int]bool     // the shards with a call that is never answered
}

func newClusterBatch(t *testing.T, engine cluster, price float64) *clusterBatch {
	b := &clusterBatch{
		t: t, engine: engine, dir: t.TempDir(), price: price,
		faults: map[int][]string{}, paid: map[int]int{}, calls: map[int]int{}, hanging: map[int]bool{},
	}
	table := []byte("id,text\n")
	for ticket := range tickets {
		table = fmt.Appendf(table, "%d,number %d\n", ticket, ticket)
	}
	check(t, os.WriteFile(filepath.Join(b.dir, "tickets.csv"), table, 0o600))

	provider := providertest.StartFunc(b.reply)
	t.Cleanup(provider.Close)
	const tokensOfReply = 10
	b.env = slices.Concat(isolation, provider.Env(), []string{
		"AGENTCTL_RETRIES=0", // so that each outage ends a try
		fmt.Sprintf("AGENTCTL_PRICE=0,%g", price*1e6/tokensOfReply),
	})
	return b
}

var ticketInPrompt = regexp.MustCompile(`Label this ticket: number (\d+)`)

// reply leaves one call of each troubled shard hanging, so that the trouble finds it at work.
func (b *clusterBatch) reply(_ int, request providertest.Request) string {
	const hangsAt = 50
	ticket, _ := strconv.Atoi(ticketInPrompt.FindStringSubmatch(request.Body)[1])
	defer time.Sleep(50 * time.Millisecond) // so that all jobs have a call under way
	b.mu.Lock()
	defer b.mu.Unlock()
	if faults := b.faults[ticket]; len(faults) > 0 {
		b.faults[ticket] = faults[1:]
		return faults[0]
	}
	shard := shardOf(ticket, exampleShards)
	b.paid[ticket]++
	b.calls[shard]++
	if isTroubled(shard) && b.calls[shard] == hangsAt {
		b.hanging[shard] = true
		return "hang half"
	}
	return fmt.Sprint("say label ", ticket)
}

func isTroubled(shard int) bool { return shard == killedShard || shard == evictedShard }

func firstTicketOf(shard int) (ticket int) {
	for shardOf(ticket, exampleShards) != shard {
		ticket++
	}
	return ticket
}

func (b *clusterBatch) run(shards, budget int, want map[int]shardOutcome) {
	b.engine.submit(b.t, b.dir, b.env, shards, budget)
	b.wantOutcomes(want)
}

// runWithTrouble runs the example as it is. One shard is killed, and one evicted.
func (b *clusterBatch) runWithTrouble(want map[int]shardOutcome) {
	b.engine.submit(b.t, b.dir, b.env, exampleShards, exampleBudget)
	b.awaitHanging(killedShard)
	check(b.t, syscall.Kill(processOfShard(b.t, killedShard), syscall.SIGKILL))
	b.awaitHanging(evictedShard)
	b.engine.evict(b.t, evictedShard)
	b.wantOutcomes(want)

	b.mu.Lock()
	defer b.mu.Unlock()
	repeats := map[int]int{}
	for ticket, calls := range b.paid {
		repeats[shardOf(ticket, exampleShards)] += calls - 1
	}
	for shard, count := range repeats {
		if count > jobsOfShard || count > 0 && !isTroubled(shard) {
			b.t.Errorf("shard %d paid for %d tasks again", shard, count)
		}
	}
}

func (b *clusterBatch) awaitHanging(shard int) {
	waitUntil(b.t, fmt.Sprint("shard ", shard, " is at work"), func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.hanging[shard]
	})
}

// processOfShard sees only the test's own processes, since it has a namespace to itself.
func processOfShard(t *testing.T, shard int) (pid int) {
	command := regexp.MustCompile(fmt.Sprintf(`^agentctl\x00batch\x00--shard.%d/`, shard))
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); command.Match(line) {
			pid, _ = strconv.Atoi(filepath.Base(filepath.Dir(path)))
			return pid
		}
	}
	t.Fatalf("shard %d has no process", shard)
	return 0
}

func (b *clusterBatch) wantOutcomes(want map[int]shardOutcome) {
	var got map[int]shardOutcome
	waitUntil(b.t, "the batch ends", func() bool {
		got = b.engine.outcomes(b.t)
		return got != nil
	})
	bill := b.bill()
	b.t.Logf("after %d shards: %d calls for $%.2f, and %d of them for a task again", len(want), bill.calls, bill.dollars, bill.repeats)
	if fmt.Sprint(got) != fmt.Sprint(want) {
		b.t.Fatalf("the shards' tries and last exit codes are\n%v, want\n%v", got, want)
	}
}

type clusterBill struct {
	calls, repeats int
	dollars        float64
}

func (b *clusterBatch) bill() (bill clusterBill) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, calls := range b.paid {
		bill.calls += calls
		bill.repeats += calls - 1
	}
	bill.dollars = float64(bill.calls) * b.price
	return bill
}

func (b *clusterBatch) wantReport(completed int) {
	exit := 0
	if completed < tickets {
		exit = 1
	}
	// There is no key, and no provider to reach.
	report := newChild(b.t, nil, "batch", "--model=openai/m", "--template", exampleTemplate, "-o", "results/", "--no-run", "--format=csv", "tickets.csv")
	report.Dir = b.dir
	rows := strings.Split(report.start().finish(exit), "\n")[1:]
	right := 0
	for ticket, row := range rows {
		if strings.HasPrefix(row, fmt.Sprintf("%d,number %[1]d,completed,label %[1]d,", ticket)) {
			right++
		}
	}
	if right != completed {
		b.t.Errorf("the report has %d right answers, want %d", right, completed)
	}
}

func waitUntil(t *testing.T, what string, isTrue func() bool) {
	t.Helper()
	deadline := time.Now().Add(5 * time.Minute)
	for !isTrue() {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until ", what)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// mustRun returns the stdout of cmd.
func mustRun(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(stdout)
}

// startDaemon runs cmd until the test ends, and shows its last words if that fails.
func startDaemon(t *testing.T, cmd *exec.Cmd) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		log.Close()
		if said, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s:\n%s", cmd.Path, said[max(0, len(said)-1500):])
		}
	})
}
