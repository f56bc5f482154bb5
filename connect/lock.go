package connect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/ijson"
	"github.com/placard/placard/trust"
)

const lockFormat = 1

// A lockFile has no times in it, so it changes only when what it records does.
type lockFile struct {
	Format   int       `json:"format"`
	Services []*record `json:"services"`

	text []byte
}

func readLock(path string) (*lockFile, error) {
	lock := &lockFile{Format: lockFormat}
	if path == "" {
		return lock, nil
	}
	data, err := os.ReadFile(path) //nolint:gosec // the caller names it
	if errors.Is(err, fs.ErrNotExist) {
		return lock, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the lock file: %w", err)
	}
	if lock.text = bytes.ReplaceAll(ijson.Text(data), []byte("\r\n"), []byte("\n")); len(bytes.TrimSpace(lock.text)) == 0 {
		return lock, nil
	}
	value, err := ijson.Parse(lock.text)
	switch format := string(value.Object().Get("format")); {
	case err != nil:
	case format != fmt.Sprint(lockFormat):
		err = fmt.Errorf("its format is %.20q, and this Placard reads format %d", format, lockFormat)
	default:
		err = json.Unmarshal(value, lock, json.RejectUnknownMembers(true))
	}
	if err == nil && slices.ContainsFunc(lock.Services, func(r *record) bool { return r == nil || !r.isWhole() }) {
		err = errors.New("a service lacks its identifier, target, status or endpoints")
	}
	if err != nil {
		return nil, fmt.Errorf("the lock file %s cannot be read, and was left as it is: %w; correct it, restore it, or upgrade Placard", path, err)
	}
	return lock, nil
}

// find returns the service's record. One that was reached in the same way counts
// too, or a takeover could shed its record by renaming the entry.
func (l *lockFile) find(s *Service) *record {
	if i := slices.IndexFunc(l.Services, func(r *record) bool { return r.Identifier == s.Entry.Identifier }); i >= 0 {
		return l.Services[i]
	}
	if i := slices.IndexFunc(l.Services, func(r *record) bool {
		// With no selector, this is the target's only service, so the recorded one has gone.
		selector := s.options.Find.Entry
		return foldTarget(r.Target) == foldTarget(s.target) && r.Kind == s.Kind && (r.Entry == selector || strings.HasSuffix(r.Identifier, selector))
	}); i >= 0 {
		return l.Services[i]
	}
	return nil
}

// siblings returns what is known from the signed records of a new entry's publisher, or nil.
func (l *lockFile) siblings(identifier string) (known *record) {
	publisher := catalog.Publisher(identifier)
	for _, r := range l.Services {
		if publisher != "" && catalog.Publisher(r.Identifier) == publisher && r.Status.AtLeast(trust.Identity) {
			known = cmp.Or(known, &record{Identifier: identifier, Status: trust.Identity})
			known.Keys = append(known.Keys, r.Keys...)
		}
	}
	return known
}

func foldTarget(target string) string {
	return strings.TrimRight(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(target)), "https://"), "/.")
}

// Remember records the service in the lock file, if there is one, and keeps any tools recorded before.
func (s *Service) Remember() error { return s.record(nil) }

func (s *Service) record(tools *toolList) error {
	if s.options.Lock == "" || s.options.ReadOnly {
		return nil
	}
	defer takeTurn()()
	// It is read again, since another process may have added to it.
	lock, err := readLock(s.options.Lock)
	if err != nil {
		return err
	}
	old := lock.find(s)
	lock.Services = append(slices.DeleteFunc(lock.Services, func(r *record) bool { return r == old }), s.renewed(old, tools))
	slices.SortFunc(lock.Services, func(a, b *record) int { return strings.Compare(a.Identifier, b.Identifier) })
	data, err := json.Marshal(lock, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if data = append(data, '\n'); err != nil || bytes.Equal(data, lock.text) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.options.Lock), 0o700); err != nil {
		return err
	}
	return atomicfile.Replace(s.options.Lock, data, 0o600)
}

// takeTurn keeps the user's other processes from writing a lock file meanwhile.
// Its mutex is in the cache folder, to leave no litter beside a committed file.
// A user who has no such folder goes without.
func takeTurn() (done func()) {
	if cache, err := os.UserCacheDir(); err == nil && os.MkdirAll(filepath.Join(cache, "placard"), 0o700) == nil {
		if unlock, err := lockedfile.MutexAt(filepath.Join(cache, "placard", "lock.mutex")).Lock(); err == nil {
			return unlock
		}
	}
	return func() {}
}
