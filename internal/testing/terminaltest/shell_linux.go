package terminaltest

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// patience bounds each wait, so that a question which nobody answers fails the test.
const patience = 5 * time.Minute

// A Shell is bash on a terminal. It keeps its folder and its variables from one command to the next.
type Shell struct {
	t        *testing.T
	terminal *os.File
	shown    *bufio.Reader
	commands *os.File
}

// StartShell starts a shell in a folder. It and all that it starts are killed when the test ends.
func StartShell(t *testing.T, folder string, environment []string) *Shell {
	s := &Shell{t: t}
	var device, commands *os.File
	s.terminal, device = s.openTerminal()
	s.shown = bufio.NewReader(s.terminal)
	commands, s.commands, _ = os.Pipe()
	// Commands come by another way than the terminal, so that it shows only what they print.
	const loop = `while IFS= read -r -d '' -u 3 next; do eval "$next" 3<&-; printf '\1%d\2' $?; done`
	bash := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", loop)
	bash.Dir, bash.Env, bash.ExtraFiles = folder, environment, []*os.File{commands}
	bash.Stdin, bash.Stdout, bash.Stderr = device, device, device
	bash.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	s.check(bash.Start())
	_, _ = device.Close(), commands.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL)
		_, _, _ = bash.Wait(), s.terminal.Close(), s.commands.Close()
	})
	return s
}

// openTerminal returns the two ends of a new terminal.
func (s *Shell) openTerminal() (terminal, device *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	s.check(err)
	s.check(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	s.check(err)
	device, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	s.check(err)
	return os.NewFile(uintptr(fd), "terminal"), device
}

func (s *Shell) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

const question = "[y/N] "

// redrawn matches what a progress indicator has drawn over, and an escape sequence.
var redrawn = regexp.MustCompile(`(?m)^.*\r|\x1b\[[0-9;?]*[A-Za-z]`)

// Run runs a command, and returns what the terminal then shows, and the exit status. At each question
// it types what follows the question in the next of the script's lines that has one, or else "no".
func (s *Shell) Run(command string, script []string) (shown string, status int) {
	s.t.Helper()
	var answers []string
	for _, line := range script {
		if _, answer, isQuestion := strings.Cut(line, question); isQuestion {
			answers = append(answers, answer)
		}
	}
	_, err := s.commands.WriteString(command + "\x00")
	s.check(err)
	s.check(s.terminal.SetReadDeadline(time.Now().Add(patience)))
	var text strings.Builder
	for !strings.HasSuffix(text.String(), "\x02") {
		next, err := s.shown.ReadByte()
		if err != nil {
			s.t.Fatalf("%s: %v, after:\n%s", command, err, &text)
		}
		if text.WriteByte(next); strings.HasSuffix(text.String(), question) {
			answers = append(answers, "no")
			_, _ = s.terminal.WriteString(answers[0] + "\n")
			answers = answers[1:]
		}
	}
	shown, code, _ := strings.Cut(strings.TrimSuffix(text.String(), "\x02"), "\x01")
	status, _ = strconv.Atoi(code)
	return redrawn.ReplaceAllString(strings.ReplaceAll(shown, "\r\n", "\n"), ""), status
}

// Start runs a server in the background, and returns once it listens at an address.
func (s *Shell) Start(command, address string) {
	s.t.Helper()
	s.Run(command+" &", nil)
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if connection, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", address); err == nil {
			_ = connection.Close()
			return
		}
		if _, status := s.Run("kill -0 $!", nil); status != 0 || time.Now().After(deadline) {
			logs, _ := s.Run("tail ./*.log", nil)
			s.t.Fatalf("%s does not listen at %s:\n%s", command, address, logs)
		}
	}
}
