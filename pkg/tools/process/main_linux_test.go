package process_test

import (
	"context"
	"fmt"
	"os"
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
	switch os.Getenv("TEST_ROLE") {
	case "", "guest":
		os.Exit(m.Run())
	case "parent":
		err = new(process.Runner).Run(context.Background(), process.Command{Args: process.ShellArgs(os.Args[1]), Stdout: os.Stdout, Combined: true})
	}
	if err != nil {
		fmt.Println(err)
		syscall.Exit(1)
	}
	syscall.Exit(0) // os.Exit would wait a second for the race detector
}
