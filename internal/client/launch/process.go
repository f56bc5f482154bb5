// Package launch turns a package into a command at an exact version, and runs a command as a local MCP server.
// It does not decide whether a command may run: package consent does.
package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"time"
)

// A process that is asked to end has this long to do so: once after its input is closed, and once after a signal.
const gracePeriod = time.Second

// A Command is a program with its arguments. No shell reads them.
type Command struct {
	Program string
	Args    []string
	// Env has the variables that the server declares, each as NAME=value.
	Env []string
	// Folder, if set, is asked at each start where that is to be, since files can appear between two starts.
	// An empty answer means the current folder.
	Folder func() (string, error)
	// KeepsEnvironment passes on the user's whole environment, and not only what a program needs to run.
	KeepsEnvironment bool
}

// A Process is a running command, with all the processes that it starts.
type Process struct {
	// Stdin and Stdout are the process's own. Stdout ends once the process has.
	Stdin  io.WriteCloser
	Stdout io.Reader

	stdout *os.File
	group  *group
	// exited is closed when the command has ended and the rest of its group has been killed. exitErr is set before that.
	exited  chan struct{}
	exitErr error
	stop    sync.Once
}

// Start runs a command, whose standard error goes to stderr. The caller must call [Process.Stop].
func Start(command Command, stderr io.Writer) (*Process, error) {
	cmd := exec.Command(command.Program, command.Args...) //nolint:gosec,noctx // The user has agreed to it, and Stop ends it.
	if errors.Is(cmd.Err, exec.ErrNotFound) {
		return nil, notInstalledError(command.Program)
	}
	base := os.Environ()
	if !command.KeepsEnvironment {
		base = slices.DeleteFunc(base, func(pair string) bool { return !isBaseVariable(command.Program, pair) })
		if runtime.GOOS == "windows" {
			// Without this, the batch file of a runner looks for its programs in the current folder first.
			base = append(base, "NoDefaultCurrentDirectoryInExePath=1")
		}
	}
	cmd.Env = slices.Concat(base, command.Env)
	if command.Folder != nil {
		var err error
		if cmd.Dir, err = command.Folder(); err != nil {
			return nil, err
		}
	}
	cmd.Stderr = stderr
	// A child of the command may hold its standard error open, and must not hold up the news that the command has ended.
	cmd.WaitDelay = gracePeriod / 4
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Wait would close a pipe from StdoutPipe, and with it whatever the command wrote last.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	cmd.Stdout = childStdout
	started, err := startGroup(cmd)
	_ = childStdout.Close()
	if err != nil {
		_ = stdin.Close()
		_ = stdout.Close()
		return nil, fmt.Errorf("cannot start %s: %w", command.Program, err)
	}
	p := &Process{Stdin: stdin, Stdout: stdout, stdout: stdout, group: started, exited: make(chan struct{})}
	go func() {
		if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
			p.exitErr = err
		}
		p.group.kill()
		// A process that has left the group may still hold the pipe.
		_ = stdout.SetReadDeadline(time.Now().Add(gracePeriod))
		close(p.exited)
	}()
	return p, nil
}

// Stop ends the process and all that it started, in the steps that MCP gives: it closes the
// input, then sends SIGTERM, and then kills. It returns once the process has ended.
func (p *Process) Stop() {
	p.stop.Do(func() {
		_ = p.Stdin.Close()
		for _, next := range []func(){p.group.terminate, p.group.kill} {
			select {
			case <-p.exited:
			case <-time.After(gracePeriod):
				next()
			}
		}
		<-p.exited
		_ = p.stdout.Close()
	})
}

// DescribeExit stops the process, and says how it ended.
func (p *Process) DescribeExit() string {
	p.Stop()
	if p.exitErr == nil {
		return "exit status 0"
	}
	return p.exitErr.Error()
}

// runnerSources says what to install to get each program that runs packages.
var runnerSources = map[string]string{"npx": "Node.js", "uvx": "uv", "docker": "Docker", "dnx": "the .NET SDK, 10 or later"}

func notInstalledError(program string) error {
	if source := runnerSources[program]; source != "" {
		return fmt.Errorf("%s is not on your PATH; install %s", program, source)
	}
	return fmt.Errorf("%.200q is not on your PATH; install it, or give its whole path", program)
}
