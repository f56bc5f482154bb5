//go:build unix

package launch

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// A group is a process group. A runner such as npx starts the server as its grandchild, so signals go to all of it.
type group struct {
	id int
	// lifeline is the end of a pipe that this process holds for as long as the group may run.
	lifeline *os.File

	mu sync.Mutex
	// isKilled is set once the group's number may be given to another.
	isKilled bool
}

// startGroup starts a command as the leader of a new group.
func startGroup(cmd *exec.Cmd) (*group, error) {
	childEnd, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = childEnd.Close() }()
	cmd.ExtraFiles = []*os.File{childEnd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		_ = lifeline.Close()
		return nil, err
	}
	killGroupWhenClosed(childEnd, cmd.Process.Pid)
	return &group{id: cmd.Process.Pid, lifeline: lifeline}, nil
}

func (g *group) terminate() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.isKilled {
		_ = syscall.Kill(-g.id, syscall.SIGTERM)
	}
}

func (g *group) kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.isKilled {
		_ = syscall.Kill(-g.id, syscall.SIGKILL)
		_ = g.lifeline.Close()
		g.isKilled = true
	}
}
