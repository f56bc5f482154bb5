package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/term"

	"github.com/placard/placard/catalog"
)

// isInteractive reports whether a person at a terminal can see a question and answer it.
func (a *app) isInteractive() bool { return a.log.isTerminal && term.IsTerminal(int(os.Stdin.Fd())) }

// askForVariable asks the user for the value of one of a card's variables. A secret is not shown as it is typed.
func (a *app) askForVariable(variable catalog.Variable) (string, error) {
	if variable.Description != "" || variable.Choices != nil {
		description := clip(variable.Description, maxSummaryLength)
		choices := clip(strings.Join(variable.Choices, " | "), maxSummaryLength)
		a.log.line("%s", strings.TrimSpace(description+" "+choices))
	}
	_, _ = a.log.WriteString(escape(clip(variable.Name, maxTitleLength), "") + ": ")
	_ = a.log.Flush()

	answer, err := a.readTypedLine(variable.Secret)
	if err != nil {
		return "", err
	}
	if answer == "" {
		return "", fmt.Errorf("no value was given for %s", variable.Name)
	}
	return answer, nil
}

// confirm asks a question on the terminal, and reports whether the answer is yes. With no terminal, it is no.
func (a *app) confirm(question string) bool {
	if !a.isInteractive() {
		return false
	}
	_, _ = a.log.WriteString(question + " [y/N] ")
	_ = a.log.Flush()
	answer, _ := a.readTypedLine(false) // An interruption is a no.
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

// readTypedLine reads a line from the terminal, and trims it. A read that fails gives an empty line.
// If the user interrupts, it puts the terminal back as it was, so that typing is shown again.
func (a *app) readTypedLine(isSecret bool) (string, error) {
	terminal := int(os.Stdin.Fd())
	originalState, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	// A read cannot be cancelled, so it has a goroutine of its own, which an interruption abandons.
	typed := make(chan []byte, 1)
	go func() {
		var line []byte
		if isSecret {
			line, _ = term.ReadPassword(terminal)
		} else {
			line, _ = bufio.NewReader(os.Stdin).ReadBytes('\n')
		}
		typed <- line
	}()
	select {
	case line := <-typed:
		if isSecret {
			a.log.line("") // The terminal did not echo the line break.
		}
		return strings.TrimSpace(string(line)), nil
	case <-a.interrupted:
		err := term.Restore(terminal, originalState)
		a.log.line("")
		if err != nil {
			return "", err
		}
		return "", context.Canceled
	}
}

// openBrowser prints the address of a sign-in page, and tries to open it.
// It is no error if the browser does not start, since the user has the address.
func (a *app) openBrowser(ctx context.Context, url string) error {
	a.log.line("Sign in at: %s", url)
	command := append(browserCommand(), url)
	// The browser must outlive the sign-in, so it does not end with ctx.
	//nolint:gosec // No shell reads the URL, and it starts with http.
	browser := exec.CommandContext(context.WithoutCancel(ctx), command[0], command[1:]...)
	if err := browser.Start(); err == nil {
		go func() { _ = browser.Wait() }()
	}
	return nil
}

// browserCommand returns the program and the arguments that open a URL, which goes after them.
func browserCommand() []string {
	if chosen := strings.Fields(os.Getenv("BROWSER")); len(chosen) > 0 {
		return chosen
	}
	switch runtime.GOOS {
	case "darwin":
		return []string{"open"}
	case "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	return []string{"xdg-open"}
}
