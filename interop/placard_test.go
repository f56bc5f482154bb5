//go:build interop || shared

package interop

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/cli"
	"github.com/placard/placard/trust"
)

// pythonProgram runs the programs in python/.
const pythonProgram = "python/.venv/bin/python"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// build builds a site whose placard.yaml uses every key and has more lines added, and returns its output folder.
func build(t *testing.T, more string) string {
	t.Helper()
	t.Setenv("PLACARD_KEY", "")
	folder := t.TempDir()
	must(0, os.CopyFS(folder, os.DirFS("../publish/testdata/everything")))
	configFile := filepath.Join(folder, "placard.yaml")
	public := filepath.Join(folder, "public")
	must(0, os.WriteFile(configFile, append(must(os.ReadFile(configFile)), more...), 0o600))
	for _, args := range [][]string{{"init", "example.com"}, {"build", "-o", public}} {
		var output bytes.Buffer
		if cli.Run(t.Context(), append(args, "-c", configFile), &output, &output) != 0 {
			t.Fatal(&output)
		}
	}
	return public
}

// A finding is the part of a report's finding that the tests look at.
type finding struct{ Code, Message string }

// A report is what placard verify --json prints, with the command's exit status.
type report struct {
	Status    int
	Documents []discover.Document
	Tried     []discover.Attempt
	Findings  []finding
	Entries   []struct {
		Identifier string
		trust.Verdict
	}
}

// verify reads a target with every host mapped to a folder.
func verify(t *testing.T, target, folder string, flags ...string) report {
	t.Helper()
	var stdout, stderr bytes.Buffer
	args := append([]string{"verify", target, "--json", "--map", "*=" + folder}, flags...)
	r := report{Status: cli.Run(t.Context(), args, &stdout, &stderr)}
	if err := json.Unmarshal(stdout.Bytes(), &r); err != nil {
		t.Fatalf("%s: %v: %s", target, err, &stderr)
	}
	return r
}

// run returns a program's output, and whether it exited with 0.
func run(t testing.TB, program string, args ...string) (string, bool) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatalf("%v; .ci/run installs what is needed", err)
	}
	return string(output), err == nil
}

// buildPlacard builds the command, and returns its path.
func buildPlacard(t testing.TB) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "placard")
	if output, ok := run(t, "go", "build", "-C", "..", "-o", binary, "./cmd/placard"); !ok {
		t.Fatal(output)
	}
	return binary
}
