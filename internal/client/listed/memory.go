package listed

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/format/offer"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
)

// A memory is the folder of one registry's last answers, or is empty if none are kept.
// A file that cannot be written or read only makes an outage refuse more, so those errors are ignored.
type memory string

// A lastAnswer is the content of one file.
type lastAnswer struct {
	At    time.Time      `json:"at"`
	Items []offer.Listed `json:"items"`
}

func (r Registries) memoryOf(registry discover.MCPRegistry) memory {
	if r.Folder == "" {
		return ""
	}
	// What a stand-in said under --map must not pass for the word of the registry itself.
	standIn := ""
	if host := hostname.FromRawURL(registry.URL); !hostname.IsLoopback(host) {
		standIn = cmp.Or(r.Find.Map[host], r.Find.Map["*"])
	}
	return memory(filepath.Join(r.Folder, nameOf(registry.URL+" "+standIn)))
}

func nameOf(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

func (m memory) fileOf(path string) string { return filepath.Join(string(m), nameOf(path)+".json") }

func (m memory) remember(path string, items []offer.Listed) {
	if m == "" {
		return
	}
	_ = os.Remove(m.fileOf(path)) // The old answer goes even if the new one cannot be written.
	if len(items) == 0 || os.MkdirAll(string(m), 0o700) != nil {
		return
	}
	_ = atomicfile.Stream(m.fileOf(path), 0o600, func(w io.Writer) error {
		return json.MarshalWrite(w, lastAnswer{At: time.Now().UTC(), Items: items})
	})
}

func (m memory) recall(path string) (last lastAnswer, isRecent bool) {
	if m == "" {
		return last, false
	}
	return readAnswer(m.fileOf(path))
}

func readAnswer(file string) (last lastAnswer, isRecent bool) {
	data, err := os.ReadFile(file) //nolint:gosec // It is in the user's own folder.
	if err != nil || json.Unmarshal(data, &last) != nil {
		return last, false
	}
	age := time.Since(last.At)
	return last, age > -limit.ClockSkew && age < limit.LastAnswer
}

// forgetWithdrawn drops every answer about a server that a new answer no longer has, however it was asked for.
func (m memory) forgetWithdrawn(r request, items []offer.Listed) {
	last, _ := m.recall(r.path)
	withdrawn := slices.DeleteFunc(last.Items, func(old offer.Listed) bool {
		return slices.ContainsFunc(items, func(item offer.Listed) bool { return reflect.DeepEqual(item, old) })
	})
	if m == "" || (len(items) > 0 && len(withdrawn) == 0) {
		return
	}
	answers := map[string][]offer.Listed{}
	files, _ := os.ReadDir(string(m))
	for _, file := range files {
		path := filepath.Join(string(m), file.Name())
		kept, _ := readAnswer(path)
		answers[path] = kept.Items
		for _, item := range kept.Items {
			if len(items) == 0 && r.about.concerns(item) {
				withdrawn = append(withdrawn, item)
			}
		}
	}
	for _, item := range withdrawn {
		server := Question{Identifier: item.Identifier, Name: item.Name}
		for path, kept := range answers {
			if slices.ContainsFunc(kept, server.concerns) {
				_ = os.Remove(path)
				delete(answers, path)
			}
		}
	}
}

func (m memory) forgetAll() {
	if m != "" {
		_ = os.RemoveAll(string(m))
	}
}
