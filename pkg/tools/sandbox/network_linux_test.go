package sandbox_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/tools/sandbox"
)

// withProbe returns a new folder in which ./probe is this program.
func withProbe(t *testing.T) string {
	program, err := os.ReadFile(self)
	tooltest.Must(t, err)
	dir := t.TempDir()
	tooltest.Must(t, os.WriteFile(dir+"/probe", program, 0o755))
	return dir
}

// listen returns the address of a server outside the sandbox that says hello.
func listen(t *testing.T, network, address string) string {
	listener, err := net.Listen(network, address)
	tooltest.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() { _ = greet(listener) }()
	return listener.Addr().String()
}

func TestSandboxNetwork(t *testing.T) {
	newHome(t, nil)
	place := sandbox.Place{Dir: withProbe(t)}
	tcp := listen(t, "tcp", "127.0.0.1:0")
	sockets := []string{listen(t, "unix", place.Dir+"/socket"), listen(t, "unix", fmt.Sprint("@agentctl-test-", os.Getpid()))}
	datagrams, err := net.ListenPacket("unixgram", place.Dir+"/datagrams")
	tooltest.Must(t, err)
	defer datagrams.Close()

	onEachLandlock(t, func(t *testing.T, landlock int) {
		closed, open := confinedOn(t, landlock, place, sandbox.Options{}), confinedOn(t, landlock, place, sandbox.Options{AllowNet: true})
		open.prints("TEST_ROLE=dial ./probe tcp "+tcp+" read", "hello")
		for _, socket := range sockets {
			unconfined(t, place.Dir).must("TEST_ROLE=dial ./probe unix " + socket)
			open.blocks("TEST_ROLE=dial ./probe unix "+socket, "")
			closed.blocks("TEST_ROLE=dial ./probe unix "+socket, "")
		}
		closed.blocks("TEST_ROLE=send-from-pair ./probe datagrams", "")
		closed.blocks("TEST_ROLE=fast-open ./probe "+tcp, "")
		closed.blocks("TEST_ROLE=dial ./probe tcp "+tcp, `AllowHost "`+strings.Replace(tcp, "127.0.0.1", "localhost", 1))
		closed.must("export TEST_ROLE=dial-self; ./probe tcp 127.0.0.1:0 && ./probe tcp localhost:0 && TEST_ROLE=reuse-port ./probe")
	})
}

func TestSandboxSendsNoDatagramOut(t *testing.T) {
	outside, err := net.ListenPacket("udp4", "127.0.0.1:0")
	tooltest.Must(t, err)
	defer outside.Close()
	onEachLandlock(t, func(t *testing.T, landlock int) {
		confinedOn(t, landlock, sandbox.Place{Dir: withProbe(t)}, sandbox.Options{}).must("TEST_ROLE=send-datagram ./probe " + outside.LocalAddr().String())
	})
	_, err = outside.WriteTo([]byte("own"), outside.LocalAddr())
	tooltest.Must(t, err)
	first := make([]byte, 16)
	if n, _, err := outside.ReadFrom(first); err != nil || string(first[:n]) != "own" {
		t.Errorf("got %q, %v", first[:n], err)
	}
}

func TestSandboxServerServesItsOwnCommandsOnly(t *testing.T) {
	dir := withProbe(t)
	own, other := confinedAt(t, dir, sandbox.Options{}), confinedAt(t, dir, sandbox.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	var greeting string
	_ = own.runner.Run(ctx, process.Command{Args: process.ShellArgs("TEST_ROLE=serve ./probe"), Stdout: writerFunc(func(address []byte) (int, error) {
		defer cancel()
		dial := "TEST_ROLE=dial ./probe tcp " + strings.TrimSpace(string(address)) + " read"
		greeting, _ = own.sh(dial)
		other.blocks(dial, "")
		return len(address), nil
	})})
	if greeting != "hello" {
		t.Errorf("got %q", greeting)
	}
}

func TestSandboxReachesOnlyAllowedHosts(t *testing.T) {
	var reached atomic.Bool
	forbidden := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer forbidden.Close()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, forbidden.URL, http.StatusFound)
		}
		fmt.Fprint(w, "page")
	}))
	defer site.Close()
	service := listen(t, "tcp", "127.0.0.1:0")
	byName, otherHost := strings.Replace(service, "127.0.0.1", "localhost", 1), listen(t, "tcp", strings.Replace(service, "127.0.0.1", "127.0.0.2", 1))
	otherPort := forbidden.Listener.Addr().String()

	b := confinedAt(t, withProbe(t), sandbox.Options{AllowHost: []string{byName, site.Listener.Addr().String()}})
	b.prints("TEST_ROLE=dial ./probe tcp "+byName+" read", "hello")
	b.prints("TEST_ROLE=get ./probe "+site.URL, "page")
	b.blocks("TEST_ROLE=dial ./probe tcp "+otherPort, "AllowHost")
	b.blocks("TEST_ROLE=dial ./probe tcp "+otherHost, "")
	b.blocks("TEST_ROLE=get ./probe http://"+otherHost, "refused "+otherHost)
	b.blocks("TEST_ROLE=get ./probe https://"+otherPort, "refused "+otherPort)
	b.blocks("TEST_ROLE=get ./probe "+site.URL+"/moved", "refused "+otherPort)
	if reached.Load() {
		t.Error("a server that was not allowed was reached")
	}
}
