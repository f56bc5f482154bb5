package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/client/userdir"
	"github.com/placard/placard/internal/format/shell"
)

// A Project is a folder with a file that a runner obeys. A cloned repository could use that file to have
// its own code run in place of the package that the user agreed to, and no flag of the runner prevents all of that.
type Project struct {
	folder, file, program string
}

// Danger says what the project could do.
func (p *Project) Danger() string { return p.file + " could make " + p.program + " run other code" }

// HowToTrust says how to let packages start in the project.
func (p *Project) HowToTrust() string {
	return "if you trust that project, run: placard settings add trustedFolders " + shell.Quote(p.folder)
}

// Folder returns the folder in which to start the package, or "" for the current one. notice says why it is another.
// In a project that is not in a trusted folder, the package starts in a folder of Placard's own.
func (p *Plan) Folder(trusted []string) (folder, notice string, err error) {
	project, err := p.UntrustedProject(".", trusted)
	if project == nil {
		return "", "", err
	}
	if folder, err = p.makeOwnFolder(trusted); err != nil {
		return "", "", fmt.Errorf("the package was not started here, since %s, and %w", project.Danger(), err)
	}
	return folder, fmt.Sprintf("the package starts in %s, and not in the current folder, since %s; %s",
		folder, project.Danger(), project.HowToTrust()), nil
}

// makeOwnFolder returns the folder for packages that cannot start in the current one. It is kept, since a server may write there.
func (p *Plan) makeOwnFolder(trusted []string) (string, error) {
	folder, err := userdir.Path("work")
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("no other folder could be made for it: %w", err)
	}
	project, err := p.UntrustedProject(folder, trusted)
	switch {
	case project == nil:
		return folder, err
	case atomicfile.IsSameFolder(project.folder, folder):
		return "", fmt.Errorf("it cannot start in %s either; delete %s, which a server may have written", folder, project.file)
	}
	return "", fmt.Errorf("it cannot start in %s either, because of %s; %s", folder, project.file, project.HowToTrust())
}

// UntrustedProject returns the outermost project around a folder that is not in a trusted folder, or nil if there is none.
// The search ends at the home folder, since what is there is the user's own, and what is above it is the administrator's.
func (p *Plan) UntrustedProject(start string, trusted []string) (*Project, error) {
	if p.projectFiles == nil {
		return nil, nil
	}
	folder, err := realPath(start)
	if err != nil {
		return nil, fmt.Errorf("the project that the package would start in is not known: %w", err)
	}
	home, _ := os.UserHomeDir() // With none, the search goes on to the root.
	var project *Project
	for ; !atomicfile.IsSameFolder(folder, home); folder = filepath.Dir(folder) {
		if file := p.projectFileIn(folder); file != "" && !isWithinAny(folder, trusted) {
			project = &Project{folder: folder, file: file, program: p.Program}
		}
		if isRoot(folder) {
			break
		}
	}
	return project, nil
}

// projectFileIn returns the first of the runner's project files that a folder may have, or "" if it has none.
func (p *Plan) projectFileIn(folder string) string {
	for _, name := range p.projectFiles {
		file := filepath.Join(folder, name)
		if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
			return file
		}
	}
	return ""
}

// realPath returns a folder's whole path with no link in it, which is the path that a runner goes up.
func realPath(folder string) (string, error) {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// isWithinAny reports whether a folder is one of the others, or is inside one.
func isWithinAny(folder string, others []string) bool {
	if slices.ContainsFunc(others, func(other string) bool { return atomicfile.IsSameFolder(folder, other) }) {
		return true
	}
	return !isRoot(folder) && isWithinAny(filepath.Dir(folder), others)
}

func isRoot(folder string) bool { return filepath.Dir(folder) == folder }
