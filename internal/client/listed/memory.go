package listed

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
	data, err := os.ReadFile(m.fileOf(path))
	if err != nil || json.Unmarshal(data, &last) != nil {
		return last, false
	}
	age := time.Since(last.At)
	return last, age > -limit.ClockSkew && age < limit.LastAnswer
}

func (m memory) forgetAll() {
	if m != "" {
		_ = os.RemoveAll(string(m))
	}
}
