package launch

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A group is a job object. Windows kills its processes when its last handle is closed, even if Placard itself is killed.
type group struct {
	job    windows.Handle
	closed sync.Once
}

// startGroup starts a command in a new job.
func startGroup(cmd *exec.Cmd) (*group, error) {
	if err := checkBatchArguments(cmd); err != nil {
		return nil, err
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &group{job: job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		g.kill()
		return nil, err
	}
	var assignErr error
	err = cmd.Process.WithHandle(func(process uintptr) {
		assignErr = windows.AssignProcessToJobObject(job, windows.Handle(process))
	})
	if err = errors.Join(err, assignErr); err != nil {
		g.kill()
		return nil, errors.Join(err, cmd.Process.Kill())
	}
	return g, nil
}

// checkBatchArguments refuses what a shell would act on. Windows always gives a batch file,
// such as npx.cmd, to its shell, and no quoting keeps that shell from reading an argument.
func checkBatchArguments(cmd *exec.Cmd) error {
	isBatch := slices.Contains([]string{".bat", ".cmd"}, strings.ToLower(filepath.Ext(cmd.Path)))
	isSpecial := func(argument string) bool { return strings.ContainsAny(argument, "\"%!&|<>^()\r\n") }
	if isBatch && slices.ContainsFunc(cmd.Args[1:], isSpecial) {
		return errors.New(`it is a batch file, so the shell would read the " % ! & | < > ^ ( or ) in an argument`)
	}
	return nil
}

// terminate kills, since Windows has no signal that asks.
func (g *group) terminate() { g.kill() }

func (g *group) kill() { g.closed.Do(func() { _ = windows.CloseHandle(g.job) }) }
