package install

import (
	"fmt"
	"path/filepath"

	"github.com/tailscale/hujson"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/format/ijson"
)

// Obstacle says why a client will not use the settings file at path, and what the user must do about it.
// It returns "" if nothing is known to be in the way.
func Obstacle(client, path string) string {
	switch client {
	case claudeCode:
		return strictJSONObstacle("Claude Code", path)
	case claudeDesktop:
		return strictJSONObstacle("Claude Desktop", path)
	case codex:
		return codexObstacle(path)
	}
	return ""
}

// strictJSONObstacle reports a file that has what only JSON with comments allows. Those are the user's to remove.
func strictJSONObstacle(clientName, path string) string {
	content, _ := atomicfile.ReadIfExists(path) // It has just been written.
	if root, err := hujson.Parse(ijson.ToUTF8(content)); err != nil || root.IsStandard() {
		return ""
	}
	return fmt.Sprintf("%s has a comment, or a comma before a closing bracket, so %s will reject the whole file; remove those",
		path, clientName)
}

// codexObstacle reports a project's settings that Codex ignores, because the user has not trusted the project.
// That choice lets the project run commands, so it is not made for them.
func codexObstacle(path string) string {
	userFile, err := File(codex, false)
	if err != nil {
		return ""
	}
	absolute, err := filepath.Abs(path)
	if err != nil || absolute == userFile || filepath.Base(filepath.Dir(absolute)) != ".codex" {
		return ""
	}
	project := filepath.Dir(filepath.Dir(absolute))
	if isTrustedByCodex(userFile, project) {
		return ""
	}
	return fmt.Sprintf("Codex ignores %s until you trust this project; start codex in %s, and answer yes when it asks",
		path, project)
}

// isTrustedByCodex reports whether Codex's own file trusts a folder or, if it says nothing of that, the root of its repository.
func isTrustedByCodex(userFile, folder string) bool {
	content, _ := atomicfile.ReadIfExists(userFile) // A file that cannot be read trusts nothing.
	settings, _ := parseTOML(string(ijson.ToUTF8(content)))
	projects, _ := settings["projects"].(map[string]any)
	for _, candidate := range []string{folder, repositoryRoot(folder)} {
		for name, value := range projects {
			project, _ := value.(map[string]any)
			if level := project["trust_level"]; level != nil && atomicfile.IsSameFolder(name, candidate) {
				return level == "trusted"
			}
		}
	}
	return false
}

// repositoryRoot returns the nearest folder at or above one that has a .git, or "".
func repositoryRoot(folder string) string {
	for {
		if exists(filepath.Join(folder, ".git")) {
			return folder
		}
		parent := filepath.Dir(folder)
		if parent == folder {
			return ""
		}
		folder = parent
	}
}
