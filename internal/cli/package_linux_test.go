package cli

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/placard/placard/internal/testing/scriptedmcp"
	"github.com/placard/placard/internal/testing/terminaltest"
)

// eventually waits for a condition, and fails the test if it never holds.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened that " + what)
		}
	}
}

// expectAllToEnd waits for the end of every process of a server.
func expectAllToEnd(t *testing.T, server scriptedmcp.Server) {
	t.Helper()
	for _, id := range server.Processes() {
		eventually(t, "every process ended", func() bool {
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
			return err != nil || strings.Contains(string(status), ") Z ")
		})
	}
}

func TestNoProcessOfAPackageIsLeft(t *testing.T) {
	for _, signal := range []os.Signal{nil, os.Interrupt, os.Kill} {
		registry, server, _ := newPackageUser(t)
		server.Set(t, scriptedmcp.Script{IsStubborn: true})
		tool := "hang"
		if signal == nil {
			tool = "finish"
		}
		placard := exec.CommandContext(t.Context(), "placard", "connect", tidesTarget, "--registry", registry.URL,
			"--require", "none", "--allow-command", "--var", "port=1", "--var-env", "API_KEY=KEY", "--call", tool)
		if err := placard.Start(); err != nil {
			t.Fatal(err)
		}
		eventually(t, "the tool was called", func() bool { return len(server.Calls()) > 0 })
		if signal != nil {
			_ = placard.Process.Signal(signal)
		}
		if err := placard.Wait(); (err == nil) != (signal == nil) || len(server.Processes()) != 2 {
			t.Errorf("after %v: %v, with the processes %v", signal, err, server.Processes())
		}
		expectAllToEnd(t, server)
	}
}

func TestNoProcessOfAGuardedCommandIsLeft(t *testing.T) {
	newUser(t)
	for _, signal := range []os.Signal{nil, syscall.SIGTERM, syscall.SIGHUP, os.Kill} {
		server := scriptedmcp.New(t, scriptedmcp.Script{IsStubborn: true})
		c := startPlacard(t, "run", "--name", "sea", "--", "npx", string(server)).initialize()
		if signal != nil {
			_ = c.cmd.Process.Signal(signal)
		}
		if c.close(); len(server.Processes()) != 2 {
			t.Errorf("after %v, the processes are %v", signal, server.Processes())
		}
		expectAllToEnd(t, server)
	}
}

func TestAPersonIsAskedAboutAnUnsignedServerAndThenItsCommand(t *testing.T) {
	registry, server, _ := newPackageUser(t)
	shell := terminaltest.StartShell(t, ".", os.Environ())
	command := "placard connect " + tidesTarget + " --var port=Brest --var-env API_KEY=KEY --registry " + registry.URL
	for _, test := range []struct {
		answers           []string
		questions, status int
	}{
		{answers: []string{""}, questions: 1, status: 1},
		{answers: []string{"y", "yes please"}, questions: 2, status: 1},
		{answers: []string{"y", " Yes"}, questions: 2},
		{questions: 0}, // Both answers are remembered.
	} {
		if started := server.Processes(); test.questions > 0 && started != nil {
			t.Fatalf("it was started: %v", started)
		}
		var script []string
		for _, answer := range test.answers {
			script = append(script, "[y/N] "+answer)
		}
		shown, status := shell.Run(command, script)
		if status != test.status || strings.Count(shown, "[y/N]") != test.questions ||
			!strings.Contains(shown, "127.0.0.1 vouches") {
			t.Errorf("%q: exit %d:\n%s", test.answers, status, shown)
		}
	}
}
