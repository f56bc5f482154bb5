package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/placard/placard/internal/client/userdir"
	"github.com/placard/placard/internal/format/shell"
)

// Folder returns the folder in which to start the package, or "" for the current one. notice says why it is another.
//
// A runner obeys the project that it is started in, so a cloned repository could have it run other code than the user agreed to.
// No flag turns all of that off. So in a project that is not in a trusted folder, the package starts in a folder of Placard's own.
func (r *Recipe) Folder(trusted []string) (folder, notice string, err error) {
	if r.runner.projectFiles == nil {
		return "", "", nil
	}
	project, file, err := r.findUntrustedProject(".", trusted)
	if err != nil || project == "" {
		return "", "", err
	}
	if folder, err = r.makeOwnFolder(trusted); err != nil {
		return "", "", fmt.Errorf("the package was not started, since %s: %w; %s", r.danger(file), err, howToTrust(project))
	}
	return folder, fmt.Sprintf("the package starts in %s, and not in the current folder, since %s; %s",
		folder, r.danger(file), howToTrust(project)), nil
}

func (r *Recipe) danger(file string) string {
	return fmt.Sprintf("%s could make %s run other code", file, r.runner.program)
}

func howToTrust(project string) string {
	return "if you trust that project, run: placard settings add trustedFolders " + shell.Quote(project)
}

// makeOwnFolder returns the folder for packages that cannot start in the current one. It is kept, since a server may write there.
func (r *Recipe) makeOwnFolder(trusted []string) (string, error) {
	folder, err := userdir.Path("work")
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	_, file, err := r.findUntrustedProject(folder, trusted)
	if file != "" {
		return "", fmt.Errorf("it cannot start in %s either, because of %s", folder, file)
	}
	return folder, err
}

// findUntrustedProject returns the nearest folder, from start upwards, that is not trusted and has a file that the runner obeys.
// The search ends at the home folder, since what is there is the user's own, and what is above it is the administrator's.
func (r *Recipe) findUntrustedProject(start string, trusted []string) (project, file string, err error) {
	folder, err := realPath(start)
	if err != nil {
		return "", "", fmt.Errorf("cannot tell which project the package would start in: %w", err)
	}
	home, _ := os.UserHomeDir() // With none, the search goes on to the root.
	for ; !isSameFolder(folder, home); folder = filepath.Dir(folder) {
		for _, name := range r.runner.projectFiles {
			file = filepath.Join(folder, name)
			if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) && !isWithinAny(folder, trusted) {
				return folder, file, nil
			}
		}
		if isRoot(folder) {
			break
		}
	}
	return "", "", nil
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
	if slices.ContainsFunc(others, func(other string) bool { return isSameFolder(folder, other) }) {
		return true
	}
	return !isRoot(folder) && isWithinAny(filepath.Dir(folder), others)
}

func isRoot(folder string) bool { return filepath.Dir(folder) == folder }

// isSameFolder compares the folders themselves, so that neither a link nor the case of a name matters.
func isSameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
