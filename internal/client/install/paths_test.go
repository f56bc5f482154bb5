package install

import (
	"os"
	"path/filepath"
	"testing"
)

func TestClaudeDesktopFromTheWindowsStore(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData", "LOCALAPPDATA"} {
		t.Setenv(name, t.TempDir())
	}
	config, _ := os.UserConfigDir()
	usual := filepath.Join(config, "Claude", "claude_desktop_config.json")
	store := filepath.Join(os.Getenv("LOCALAPPDATA"), "Packages/Claude_abc/LocalCache/Roaming/Claude", filepath.Base(usual))
	for _, step := range []struct{ create, want string }{
		{create: filepath.Join(config, "other"), want: usual},
		{create: filepath.Join(filepath.Dir(store), "other"), want: store},
		{create: usual, want: usual},
		{create: store, want: store},
	} {
		if err := os.MkdirAll(filepath.Dir(step.create), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(step.create, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := LocalFile(claudeDesktop, false); got != step.want {
			t.Errorf("with %s: got %s, %v", step.create, got, err)
		}
	}
}
