package install

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// projectFiles gives each client's settings file within a project's folder.
var projectFiles = map[string]string{
	claudeCode: ".mcp.json",
	cursor:     ".cursor/mcp.json",
	vsCode:     ".vscode/mcp.json",
	codex:      ".codex/config.toml",
}

// File returns the file in which a client keeps remote servers: the user's own, or that of the project in the
// current folder. It returns "" for a client that keeps them in no file.
func File(client string, isProject bool) (string, error) {
	if client == claudeDesktop {
		return "", nil
	}
	if isProject {
		return projectFiles[client], nil
	}
	home, err := os.UserHomeDir()
	switch client {
	case claudeCode:
		folder := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home)
		return filepath.Join(folder, ".claude.json"), err
	case codex:
		folder := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
		return filepath.Join(folder, "config.toml"), err
	case cursor:
		return filepath.Join(home, ".cursor", "mcp.json"), err
	default:
		folder, err := os.UserConfigDir()
		return filepath.Join(folder, "Code", "User", "mcp.json"), err
	}
}

// LocalFile returns the file in which a client keeps local servers. It differs from [File] only for Claude Desktop.
func LocalFile(client string, isProject bool) (string, error) {
	if client != claudeDesktop {
		return File(client, isProject)
	}
	const name = "claude_desktop_config.json"
	folder, err := os.UserConfigDir()
	usual := filepath.Join(folder, "Claude", name)
	storeFolder := claudeStoreFolder()
	if storeFolder == "" {
		return usual, err
	}
	// Until the package has a file of its own, it reads the usual one, whose servers a new file would hide.
	own := filepath.Join(storeFolder, name)
	if !exists(own) && err == nil && exists(usual) {
		return usual, nil
	}
	return own, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// claudeStoreFolder returns the settings folder of Claude Desktop from the Windows store, or "" if there is none.
// Windows gives such a package a private copy of the usual folder, whose files hide the usual ones.
func claudeStoreFolder() string {
	local := os.Getenv("LOCALAPPDATA")
	if local == "" {
		return ""
	}
	matches, _ := fs.Glob(os.DirFS(local), "Packages/Claude_*/LocalCache/Roaming/Claude") // The pattern is valid.
	if len(matches) == 0 {
		return ""
	}
	return filepath.Join(local, filepath.FromSlash(matches[0]))
}

// skillsFolders gives each client's folder of skills, within a project's folder and within the user's home.
var skillsFolders = map[string]struct{ project, home string }{
	claudeCode: {project: ".claude/skills", home: ".claude/skills"},
	cursor:     {project: ".cursor/skills", home: ".cursor/skills"},
	vsCode:     {project: ".github/skills", home: ".copilot/skills"},
	codex:      {project: ".agents/skills", home: ".agents/skills"},
}

// SkillsFolder returns the folder in which a client looks for skills: the user's own, or that of the project in the
// current folder.
func SkillsFolder(client string, isProject bool) (string, error) {
	folders, hasFolder := skillsFolders[client]
	if !hasFolder {
		return "", fmt.Errorf("%w: Claude Desktop takes a skill only as an upload; save it with --skills-dir DIR, "+
			"zip the skill's folder, and add that under Skills in the application", ErrNotInstallable)
	}
	if isProject {
		return filepath.FromSlash(folders.project), nil
	}
	if configFolder := os.Getenv("CLAUDE_CONFIG_DIR"); client == claudeCode && configFolder != "" {
		return filepath.Join(configFolder, "skills"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, filepath.FromSlash(folders.home)), err
}
