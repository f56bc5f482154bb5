package launch

import (
	"os"

	"golang.org/x/sys/unix"
)

// killGroupWhenClosed has the kernel kill a process group when the other end of a pipe is closed. That happens even
// if Placard itself is killed, and has no chance to clean up. A death signal would reach only the group's leader.
//
// It is a second line of defence, so a kernel that refuses is no reason not to run.
func killGroupWhenClosed(readEnd *os.File, group int) {
	fd := readEnd.Fd()
	_, _ = unix.FcntlInt(fd, unix.F_SETOWN, -group)
	_, _ = unix.FcntlInt(fd, unix.F_SETSIG, int(unix.SIGKILL))
	_, _ = unix.FcntlInt(fd, unix.F_SETFL, unix.O_ASYNC)
}
