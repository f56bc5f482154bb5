package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/placard/placard/internal/testing/scriptedmcp"
	"github.com/placard/placard/internal/testing/sitetest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"placard": func() { os.Exit(Main()) }, "npx": scriptedmcp.Main})
}

var repository, _ = filepath.Abs("../..")

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", repository)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits STATUS ARGS... runs placard, and wants that status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				got := "exit status 0"
				if err := ts.Exec("placard", args[1:]...); err != nil {
					got = err.Error()
				}
				if got != "exit status "+args[0] {
					ts.Fatalf("got %s", got)
				}
			},
			// replace FILE OLD NEW edits a file.
			"replace": func(ts *testscript.TestScript, _ bool, args []string) {
				edited := strings.ReplaceAll(ts.ReadFile(args[0]), args[1], args[2])
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(edited), 0o600))
			},
			// capture NAME sets a variable to the last command's output.
			"capture": func(ts *testscript.TestScript, _ bool, args []string) { ts.Setenv(args[0], ts.ReadFile("stdout")) },
			// copydir FROM TO copies a folder.
			"copydir": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(ts.MkAbs(args[0]))))
			},
			// mode OCTAL FILE wants a file to have those permissions.
			"mode": func(ts *testscript.TestScript, _ bool, args []string) {
				info, err := os.Stat(ts.MkAbs(args[1]))
				ts.Check(err)
				if strconv.FormatUint(uint64(info.Mode().Perm()), 8) != args[0] {
					ts.Fatalf("got %v", info.Mode())
				}
			},
		},
	})
}

func TestAStrangersTextStaysText(t *testing.T) {
	const hostile = "a\x1b[2J\r\nverified \u009b31m\u202e\U000E0041\x7f"
	w := sitetest.NewWeb(t)
	entry := sitetest.J{"identifier": hostile, "displayName": hostile, "type": hostile, "version": hostile, "url": hostile}
	signed := sitetest.NewKey("example.com")
	signed.ID = hostile
	w.PublishKey(signed)
	catalog := sitetest.Catalog(entry, entry.With("data", 1), signed.S1(sitetest.Entry("example.com", "a")))
	w.Put("https://example.com/.well-known/ard.json", catalog)
	unsafe := regexp.MustCompile("[\x00-\x09\x0b-\x1f\x7f-\u009f\u202e\U000E0041]|(?m)^verified")
	for _, flag := range []string{"--json=false", "--json"} {
		_, stdout, stderr := run(t, "verify", "example.com", "--map", "*="+w.URL, flag)
		if unsafe.MatchString(stdout+stderr) || !strings.Contains(stdout, `\u001b[2J`) {
			t.Errorf("%s printed %q", flag, stdout+stderr)
		}
		var report struct{ Entries []struct{ Identifier string } }
		if flag == "--json" && (json.Unmarshal([]byte(stdout), &report) != nil || report.Entries[0].Identifier != hostile) {
			t.Errorf("escaping changed the JSON: %s", stdout)
		}
	}
}

func TestALargeReportKeepsItsOrder(t *testing.T) {
	w := sitetest.NewWeb(t)
	var entries []sitetest.J
	for i := range 1500 {
		entries = append(entries, sitetest.J{"identifier": strconv.Itoa(i), "data": i})
	}
	w.Put("https://example.com/.well-known/ard.json", sitetest.Catalog(entries...))
	_, plain, _ := run(t, "discover", "example.com", "--map", "*="+w.URL)
	_, text, _ := run(t, "discover", "example.com", "--map", "*="+w.URL, "--json")
	var report struct {
		Entries  []struct{ Identifier string }
		Findings []any
	}
	lines := strings.Split(plain, "\n")[1:]
	err := json.Unmarshal([]byte(text), &report)
	if err != nil || len(report.Entries) != len(entries) || len(report.Findings) == 0 {
		t.Fatalf("got %d entries, %v", len(report.Entries), err)
	}
	for i, e := range report.Entries {
		if want := strconv.Itoa(i); e.Identifier != want || strings.Fields(lines[i])[1] != want {
			t.Fatalf("entry %d is %s, and its line %q", i, e.Identifier, lines[i])
		}
	}
}

// serveInProcess runs placard serve until stop is called.
func serveInProcess(t *testing.T, configFile string) (url string, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- Run(ctx, []string{"serve", "-c", configFile, "--listen", "127.0.0.1:0"}, io.Discard, writer)
		_ = writer.Close()
	}()
	var output string
	for lines := bufio.NewScanner(reader); url == "" && lines.Scan(); {
		url = regexp.MustCompile(`http://[\d.:]+$`).FindString(lines.Text())
		output += lines.Text()
	}
	if url == "" {
		t.Fatal(output)
	}
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	return url, func() {
		cancel()
		if <-status != 0 {
			t.Error("it did not stop cleanly")
		}
	}
}

func TestServe(t *testing.T) {
	t.Setenv("PLACARD_KEY", "")
	for _, domain := range []string{"example.com", "demo.localhost"} {
		configFile := filepath.Join(t.TempDir(), "placard.yaml")
		run(t, "init", domain, "-c", configFile)
		url, stop := serveInProcess(t, configFile)
		status, first, stderr := run(t, "verify", url, "--require", "verified", "--json", "--map", "*="+t.TempDir())
		stop()
		isPreview := strings.Contains(first, `"preview": "`+domain)
		// Only a .localhost domain is published at the address that the server listens on.
		hasLocalURL := strings.Contains(first, url+"/mcp/server-card")
		if status != 0 || !isPreview || hasLocalURL != (domain != "example.com") {
			t.Fatalf("%s: exit %d: %s%s", domain, status, first, stderr)
		}
		if domain != "example.com" {
			continue
		}
		// The data folder has the signatures, so a restart needs no key.
		if err := os.Remove(filepath.Join(filepath.Dir(configFile), ".placard", "key")); err != nil {
			t.Fatal(err)
		}
		again, stop := serveInProcess(t, configFile)
		_, second, _ := run(t, "verify", again, "--json", "--map", "*="+t.TempDir())
		stop()
		if strings.ReplaceAll(second, again, url) != first {
			t.Errorf("after a restart: %s", second)
		}
	}
}
