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

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// build returns the folder of a site whose source uses every key, and has these lines added.
func build(t *testing.T, more string) string {
	t.Helper()
	t.Setenv("PLACARD_KEY", "")
	folder := t.TempDir()
	must(0, os.CopyFS(folder, os.DirFS("../publish/testdata/everything")))
	source, public := filepath.Join(folder, "placard.yaml"), filepath.Join(folder, "public")
	must(0, os.WriteFile(source, append(must(os.ReadFile(source)), more...), 0o600))
	for _, args := range [][]string{{"init", "example.com"}, {"build", "-o", public}} {
		var output bytes.Buffer
		if cli.Run(t.Context(), append(args, "-c", source), &output, &output) != 0 {
			t.Fatal(&output)
		}
	}
	return public
}

// A report is what placard verify --json prints.
type report struct {
	Status    int
	Documents []discover.Document
	Tried     []discover.Attempt
	Findings  []struct{ Code, Message string }
	Entries   []struct {
		Identifier string
		trust.Verdict
	}
}

// verify reads a target with every host mapped to a folder.
func verify(t *testing.T, target, folder string, flags ...string) report {
	t.Helper()
	var stdout, stderr bytes.Buffer
	r := report{Status: cli.Run(t.Context(), append([]string{"verify", target, "--json", "--map", "*=" + folder}, flags...), &stdout, &stderr)}
	if err := json.Unmarshal(stdout.Bytes(), &r); err != nil {
		t.Fatalf("%s: %v: %s", target, err, &stderr)
	}
	return r
}

// run returns a program's output, and whether it exited with 0.
func run(t *testing.T, program string, args ...string) (string, bool) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatalf("%v; .ci/run installs what is needed", err)
	}
	return string(output), err == nil
}
