package process_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"runtime"
	"syscall"
	"testing"

	"agentctl/pkg/tools/process"
)

// TestMain lets tests run this program in other roles, named by $TEST_ROLE.
func TestMain(m *testing.M) {
	if os.Getenv("TEST_ROLE") != "guest" {
		process.TakeOver()
	}
	var err error
	switch role := os.Getenv("TEST_ROLE"); role {
	case "", "guest":
		os.Exit(m.Run())
	case "without-namespaces":
		runtime.LockOSThread()
		if err = process.RefuseNamespaces(); err == nil {
			os.Exit(m.Run())
		}
	case "dial":
		_, err = net.Dial(os.Args[1], os.Args[2])
	case "dial-self":
		var listener net.Listener
		if listener, err = net.Listen(os.Args[1], os.Args[2]); err == nil {
			_, err = net.Dial(os.Args[1], listener.Addr().String())
		}
	case "send-from-pair":
		var pair [2]int
		if pair, err = syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0); err == nil {
			err = syscall.Sendto(pair[0], []byte("x"), 0, &syscall.SockaddrUnix{Name: os.Args[1]})
		}
	case "parent", "confining-parent":
		runner := new(process.Runner)
		if role == "confining-parent" {
			runner.Sandbox, err = process.NewSandbox(process.SandboxOptions{Workspace: "."})
		}
		if err == nil {
			err = runner.Run(context.Background(), process.Command{Args: process.ShellArgs(os.Args[1]), Stdout: os.Stdout, Combined: true})
		}
	}
	if err != nil {
		fmt.Println(err)
		syscall.Exit(1)
	}
	syscall.Exit(0) // os.Exit would wait a second for the race detector
}
