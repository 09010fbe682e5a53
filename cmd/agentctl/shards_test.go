//go:build linux

package main

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	storedRows   = 1_000_000
	storedShards = 64
)

// shardOf is the rule of --shard, which no release may change.
func shardOf(id, shards int) int {
	sum := sha256.Sum256([]byte(strconv.Itoa(id)))
	return int(binary.BigEndian.Uint64(sum[:]) % uint64(shards))
}

// BenchmarkShardedResume has the memory that a large folder of results takes, by the size of its answers.
func BenchmarkShardedResume(b *testing.B) {
	program := buildRelease(b)
	for _, answerBytes := range []int{20, 1000} {
		b.Run(fmt.Sprint(answerBytes), func(b *testing.B) {
			for b.Loop() {
				f := storedFolder{B: b, program: program, dir: b.TempDir()}
				f.storeAllButLast(strings.Repeat("a", answerBytes))
				b.ReportMetric(f.resumeLast(), "shard-MiB")
				b.ReportMetric(f.report(), "report-MiB")
			}
		})
	}
}

type storedFolder struct {
	*testing.B
	program, dir string
}

func (f storedFolder) batch(answer func(http.ResponseWriter), args ...string) *exec.Cmd {
	cmd := commandWithProvider(f, answer, append([]string{"batch", "-o", "results/", "tasks.csv"}, args...)...)
	cmd.Path, cmd.Dir = f.program, f.dir
	return cmd
}

// print starts a batch that runs nothing.
func (f storedFolder) print(args ...string) (*exec.Cmd, *bufio.Scanner) {
	cmd := f.batch(func(http.ResponseWriter) { f.Error("--no-run called the model") }, append(args, "--no-run")...)
	stdout, err := cmd.StdoutPipe()
	check(f, err)
	check(f, cmd.Start())
	return cmd, bufio.NewScanner(stdout)
}

// storeAllButLast spares a million runs: it takes the hashes from the failures that
// --no-run prints for an empty folder.
func (f storedFolder) storeAllButLast(answer string) {
	table := []byte("task\n")
	for row := range storedRows {
		table = fmt.Appendf(table, "Label ticket %d\n", row)
	}
	check(f, os.WriteFile(filepath.Join(f.dir, "tasks.csv"), table, 0o600))
	check(f, os.Mkdir(filepath.Join(f.dir, "results"), 0o700))
	var files [storedShards]*bufio.Writer
	for shard := range files {
		file, err := os.Create(filepath.Join(f.dir, "results", fmt.Sprintf("shard-%d-of-%d.ndjson", shard, storedShards)))
		check(f, err)
		defer file.Close()
		files[shard] = bufio.NewWriter(file)
	}
	cmd, failures := f.print()
	for id := 1; failures.Scan() && id < storedRows; id++ {
		shard := shardOf(id, storedShards)
		hashes := gjson.GetMany(failures.Text(), "inputHash", "toolsHash")
		fmt.Fprintf(files[shard], `{"id":%d,"inputHash":%s,"toolsHash":%s,"shard":"%d/%d","status":"completed","output":%q}`+"\n",
			id, hashes[0].Raw, hashes[1].Raw, shard, storedShards, answer)
	}
	_ = cmd.Wait() // every task has failed
	for _, file := range files {
		check(f, file.Flush())
	}
}

func (f storedFolder) resumeLast() (peakMiB float64) {
	var cmd *exec.Cmd
	peaks := make(chan float64, storedRows)
	cmd = f.batch(func(w http.ResponseWriter) {
		peaks <- peakMemory(cmd)
		sendChunk(w, "last")
	}, fmt.Sprintf("--shard=%d/%d", shardOf(storedRows, storedShards), storedShards))
	check(f, cmd.Run())
	if len(peaks) != 1 {
		f.Fatalf("%d calls for the one task that was left", len(peaks))
	}
	return <-peaks
}

func (f storedFolder) report() (peakMiB float64) {
	cmd, rows := f.print("--format=csv")
	completed := 0
	for rows.Scan() {
		completed += strings.Count(rows.Text(), ",completed,")
		if completed == storedRows*99/100 { // the rest is more than a pipe holds, so it still runs
			peakMiB = peakMemory(cmd)
		}
	}
	check(f, cmd.Wait())
	if completed != storedRows {
		f.Fatalf("the report has %d completed rows", completed)
	}
	return peakMiB
}
