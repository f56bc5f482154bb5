package outdir

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

const stagePrefix = ".placard-stage-"

// Apply carries out a plan that has no conflicts. Every file is written aside
// before any is moved into place, so a full disk changes nothing.
func (p *Plan) Apply() error {
	if len(p.Conflicts) > 0 {
		return errors.New(p.Conflicts[0])
	}
	if len(p.Write)+len(p.Remove) == 0 && bytes.Equal(p.next.json(), p.dir.manifest.json()) {
		return nil
	}
	if err := p.apply(); err != nil {
		return fmt.Errorf("cannot write in %s: %w", p.dir.path, err)
	}
	return nil
}

func (p *Plan) apply() error {
	if err := os.MkdirAll(p.dir.path, 0o755); err != nil { //nolint:gosec // a web server must read it
		return err
	}
	root, err := os.OpenRoot(p.dir.path)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	defer removeStages(root)
	stage := stagePrefix + rand.Text()[:8]
	if err := root.Mkdir(stage, 0o700); err != nil {
		return err
	}
	// If this is cut short, the first manifest still tells which files are ours.
	names := slices.Concat([]string{ManifestName}, p.Write, []string{ManifestName})
	staged := func(i int) string { return path.Join(stage, strconv.Itoa(i)) }
	for i, name := range names {
		body := p.bodies[name]
		switch i {
		case 0:
			body = p.union().json()
		case len(names) - 1:
			body = p.next.json()
		}
		if err := writeSynced(root, staged(i), body); err != nil {
			return err
		}
	}
	for i, name := range names[:len(names)-1] {
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if err := root.Rename(staged(i), name); err != nil {
			return err
		}
	}
	for _, name := range p.Remove {
		if err := p.remove(root, name); err != nil {
			return err
		}
	}
	return root.Rename(staged(len(names)-1), ManifestName)
}

func (p *Plan) union() manifest {
	both := manifest{Format: format, Host: p.next.Host, Files: maps.Clone(p.next.Files)}
	for name, hashes := range p.dir.manifest.Files {
		both.Files[name] = slices.Concat(hashes, both.Files[name])
	}
	return both
}

func writeSynced(root *os.Root, name string, body []byte) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(body)
	return errors.Join(err, file.Sync(), file.Close())
}

// remove deletes an outdated file, and the folders that this leaves empty.
func (p *Plan) remove(root *os.Root, name string) error {
	outdated, err := root.Lstat(name)
	if err != nil {
		return err
	}
	// On a disk that ignores case, it may be a current file under its old spelling.
	if current, err := root.Lstat(p.spellings[strings.ToLower(name)]); err == nil && os.SameFile(outdated, current) {
		return nil
	}
	if err := root.Remove(name); err != nil {
		return err
	}
	for folder := path.Dir(name); folder != "." && removeIfEmpty(root, folder); {
		folder = path.Dir(folder)
	}
	return nil
}

func removeIfEmpty(root *os.Root, folder string) bool {
	info, err := root.Lstat(folder)
	return err == nil && info.IsDir() && root.Remove(folder) == nil
}

// removeStages also clears up after a build that was killed.
func removeStages(root *os.Root) {
	stages, _ := fs.Glob(root.FS(), stagePrefix+"*")
	for _, stage := range stages {
		_ = root.RemoveAll(stage)
	}
}
