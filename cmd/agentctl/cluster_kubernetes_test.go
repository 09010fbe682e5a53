//go:build live && linux

package main

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

const (
	apiServer     = "https://127.0.0.1:6443"
	coreResources = "/api/v1/namespaces/default/"
	exampleJob    = "/apis/batch/v1/namespaces/default/jobs/labels"
)

// kubernetes is the real etcd, API server and Job controller. A kubelet needs a
// container runtime, so a stand-in runs each pod's command as a process.
type kubernetes struct {
	programs, kubeconfig, token string
	client                      *http.Client

	// These are of the last Job.
	volume string
	pods   map[string]*podProcess // by name
	shards map[int]shardOutcome
}

type podProcess struct {
	*exec.Cmd
	shard      int
	exited     chan struct{}
	isReported bool
}

func startKubernetes(t *testing.T, programs string) cluster {
	dir := t.TempDir()
	k := &kubernetes{programs: programs + "/kubernetes/bin", kubeconfig: dir + "/kubeconfig", token: rand.Text()}
	// The server makes its own certificate, and nothing else can reach this loopback.
	k.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	check(t, os.WriteFile(dir+"/tokens", []byte(k.token+",admin,admin,system:masters\n"), 0o600))
	mustRun(t, k.kubectl("config", "set-cluster", "test", "--server="+apiServer, "--insecure-skip-tls-verify"))
	mustRun(t, k.kubectl("config", "set-credentials", "admin", "--token="+k.token))
	mustRun(t, k.kubectl("config", "set-context", "test", "--cluster=test", "--user=admin"))
	mustRun(t, k.kubectl("config", "use-context", "test"))
	mustRun(t, exec.Command("openssl", "genrsa", "-out", dir+"/accounts.key", "2048"))

	const etcd = "http://127.0.0.1:2379"
	startDaemon(t, exec.Command(k.programs+"/etcd", "--data-dir="+dir+"/etcd",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls=http://127.0.0.1:2380"))
	startDaemon(t, exec.Command(k.programs+"/kube-apiserver", "--etcd-servers="+etcd, "--cert-dir="+dir,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--token-auth-file="+dir+"/tokens", "--disable-admission-plugins=ServiceAccount", "--service-account-issuer=test",
		"--service-account-key-file="+dir+"/accounts.key", "--service-account-signing-key-file="+dir+"/accounts.key"))
	waitUntil(t, "the API server is ready", func() bool { return k.kubectl("get", "namespace", "default").Run() == nil })
	startDaemon(t, exec.Command(k.programs+"/kube-controller-manager", "--kubeconfig="+k.kubeconfig,
		"--controllers=job-controller,garbage-collector-controller", "--leader-elect=false", "--secure-port=0"))
	return k
}

func (k *kubernetes) kubectl(args ...string) *exec.Cmd {
	cmd := exec.Command(k.programs+"/kubectl", args...)
	cmd.Env = []string{"KUBECONFIG=" + k.kubeconfig, "HOME=" + filepath.Dir(k.kubeconfig)}
	return cmd
}

func (k *kubernetes) call(t *testing.T, method, path, body string) gjson.Result {
	request, err := http.NewRequestWithContext(t.Context(), method, apiServer+path, strings.NewReader(body))
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+k.token)
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	response, err := k.client.Do(request)
	check(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	check(t, err)
	if response.StatusCode >= http.StatusBadRequest {
		t.Fatalf("%s %s: %s", method, path, reply)
	}
	return gjson.ParseBytes(reply)
}

// submit edits the example as a user would, if it is to have other numbers.
func (k *kubernetes) submit(t *testing.T, dir string, env []string, shards, budget int) {
	mustRun(t, k.kubectl("delete", "job/labels", "secret/agentctl", "--ignore-not-found", "--cascade=foreground"))
	k.volume, k.pods, k.shards = dir, map[string]*podProcess{}, map[int]shardOutcome{}

	secret := k.kubectl("create", "secret", "generic", "agentctl", "--from-env-file=/dev/stdin")
	secret.Stdin = strings.NewReader(strings.Join(env, "\n"))
	mustRun(t, secret)

	edits := strings.NewReplacer(
		fmt.Sprint("completions: ", exampleShards), fmt.Sprint("completions: ", shards),
		fmt.Sprint(")/", exampleShards), fmt.Sprint(")/", shards),
		fmt.Sprint("--budget=", exampleBudget), fmt.Sprint("--budget=", budget),
	)
	apply := k.kubectl("apply", "-f", "-")
	apply.Stdin = strings.NewReader(edits.Replace(page(t, "examples/kubernetes-job.yaml")))
	mustRun(t, apply)
	waitUntil(t, "the first pods run", func() bool {
		k.syncPods(t)
		return len(k.pods) >= 4
	})
}

// evict does what `kubectl drain` does to a pod.
func (k *kubernetes) evict(t *testing.T, shard int) {
	for name, process := range k.pods {
		if process.shard == shard {
			eviction := fmt.Sprintf(`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%q}}`, name)
			k.call(t, http.MethodPost, coreResources+"pods/"+name+"/eviction", eviction)
		}
	}
}

func (k *kubernetes) outcomes(t *testing.T) map[int]shardOutcome {
	k.syncPods(t)
	conditions := k.call(t, http.MethodGet, exampleJob, "").Get("status.conditions")
	isComplete := conditions.Get(`#(type=="Complete")`).Exists()
	if !isComplete && !conditions.Get(`#(type=="Failed")`).Exists() {
		return nil
	}
	allPassed := true
	for _, outcome := range k.shards {
		allPassed = allPassed && outcome.lastExit == 0
	}
	if isComplete != allPassed {
		t.Errorf("the Job ended with %s after %v", conditions, k.shards)
	}
	return k.shards
}

// syncPods is one round of the stand-in for the scheduler and the kubelet.
func (k *kubernetes) syncPods(t *testing.T) {
	for _, pod := range k.call(t, http.MethodGet, coreResources+"pods", "").Get("items").Array() {
		name := pod.Get("metadata.name").Str
		isDeleted := pod.Get("metadata.deletionTimestamp").Exists()
		process := k.pods[name]
		switch {
		case process == nil:
			k.startPod(t, name, pod)
		case process.isReported:
		case process.hasExited():
			k.reportExit(t, name, process)
			if isDeleted {
				k.call(t, http.MethodDelete, coreResources+"pods/"+name+"?gracePeriodSeconds=0", "")
			}
		case isDeleted:
			_ = process.Process.Signal(syscall.SIGTERM) // it may just have exited
			<-process.exited
		}
	}
}

func (k *kubernetes) startPod(t *testing.T, name string, pod gjson.Result) {
	container := pod.Get("spec.containers.0")
	if container.Get("workingDir").Str != container.Get("volumeMounts.0.mountPath").Str {
		t.Fatal("the pod does not work on its volume")
	}
	env := k.variablesOf(t, pod)
	var args []string
	for _, arg := range container.Get("command").Array() {
		text := arg.Str
		for _, variable := range env {
			key, value, _ := strings.Cut(variable, "=")
			text = strings.ReplaceAll(text, "$("+key+")", value)
		}
		args = append(args, text)
	}
	process := &podProcess{Cmd: exec.CommandContext(t.Context(), args[0], args[1:]...), exited: make(chan struct{})}
	process.shard = int(pod.Get(`metadata.labels.batch\.kubernetes\.io/job-completion-index`).Int())
	process.Dir, process.Env = k.volume, env

	k.call(t, http.MethodPost, coreResources+"pods/"+name+"/binding", fmt.Sprintf(`{"metadata":{"name":%q},"target":{"name":"node"}}`, name))
	k.call(t, http.MethodPatch, coreResources+"pods/"+name+"/status", `{"status":{"phase":"Running"}}`)
	check(t, process.Start())
	k.pods[name] = process
	go func() {
		_ = process.Wait() // reportExit reads its state
		close(process.exited)
	}()
}

// variablesOf returns those of a pod's Secret, and those that its labels give.
func (k *kubernetes) variablesOf(t *testing.T, pod gjson.Result) (env []string) {
	container := pod.Get("spec.containers.0")
	secret := k.call(t, http.MethodGet, coreResources+"secrets/"+container.Get("envFrom.0.secretRef.name").Str, "")
	for key, encoded := range secret.Get("data").Map() {
		value, err := base64.StdEncoding.DecodeString(encoded.Str)
		check(t, err)
		env = append(env, key+"="+string(value))
	}
	labels := pod.Get("metadata.labels").Map()
	for _, variable := range container.Get("env").Array() {
		label := strings.Split(variable.Get("valueFrom.fieldRef.fieldPath").Str, "'")[1] // metadata.labels['NAME']
		env = append(env, variable.Get("name").Str+"="+labels[label].Str)
	}
	return env
}

func (p *podProcess) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (k *kubernetes) reportExit(t *testing.T, name string, process *podProcess) {
	status := process.ProcessState.Sys().(syscall.WaitStatus)
	exit, phase := status.ExitStatus(), "Failed"
	if status.Signaled() {
		exit = 128 + int(status.Signal())
	}
	if exit == 0 {
		phase = "Succeeded"
	}
	k.call(t, http.MethodPatch, coreResources+"pods/"+name+"/status", fmt.Sprintf(
		`{"status":{"phase":%q,"containerStatuses":[{"name":"batch","state":{"terminated":{"exitCode":%d,"finishedAt":%q}}}]}}`,
		phase, exit, time.Now().Format(time.RFC3339)))
	process.isReported = true
	k.shards[process.shard] = shardOutcome{tries: k.shards[process.shard].tries + 1, lastExit: exit}
}
