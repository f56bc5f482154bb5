package servertest

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// A Process is placard serve, run as a program.
type Process struct {
	Client
	// Kill is kill -9, and waits for the end.
	Kill func()
	PID  int
}

// Spawn runs a program that serves, until the test ends.
func Spawn(t testing.TB, program string, args ...string) *Process {
	t.Helper()
	reader, writer, err := os.Pipe()
	Must(0, err)
	cmd := exec.CommandContext(t.Context(), program, args...) //nolint:gosec // the test names it
	cmd.Stderr = writer
	Must(0, cmd.Start())
	_ = writer.Close()
	p := &Process{PID: cmd.Process.Pid, Kill: sync.OnceFunc(func() { _, _, _ = cmd.Process.Kill(), cmd.Wait(), reader.Close() })}
	t.Cleanup(p.Kill)
	var said string
	for lines := bufio.NewScanner(reader); lines.Scan(); said += lines.Text() + "\n" {
		if _, origin, ok := strings.Cut(lines.Text(), "Try: placard verify "); ok {
			go func() { _, _ = io.Copy(io.Discard, reader) }()
			p.Client = Client{T: t, Origin: origin}
			return p
		}
	}
	t.Fatal(said)
	return nil
}
