package calllog

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/placard/placard/internal/limit"
)

func TestSeveralWritersShareALogOfBoundedSize(t *testing.T) {
	const writers, eventsEach = 4, 3000
	path := filepath.Join(t.TempDir(), "log", "calls.jsonl")
	newWriter := func(name string) *Server {
		log := &Log{Path: path, Via: name, Warn: func(text string) { t.Error(text) }}
		t.Cleanup(log.Close)
		return log.Target(strings.Repeat("s", 300), strings.Repeat("i", 300))
	}
	idle := newWriter("idle")
	idle.Add(KindTool, "0", OK)
	var group sync.WaitGroup
	for i := range writers {
		writer := newWriter(strconv.Itoa(i))
		group.Go(func() {
			for n := range eventsEach {
				writer.Add(KindTool, strconv.Itoa(n), OK)
			}
		})
	}
	group.Wait()
	idle.Add(KindTool, "1", OK) // The file that it has open is gone by now.

	events, damaged, err := Read(path)
	if err != nil || damaged > 0 || len(events) >= writers*eventsEach || events[len(events)-1].Via != "idle" {
		t.Fatalf("%d events, and %d damaged: %v", len(events), damaged, err)
	}
	next := map[string]int{}
	for _, event := range events {
		n, _ := strconv.Atoi(event.Name)
		if wanted, isSeen := next[event.Via]; isSeen && n != wanted {
			t.Fatalf("writer %s skips from %d to %d", event.Via, wanted, n)
		}
		next[event.Via] = n + 1
	}
	if previous, err := os.Stat(path + previousSuffix); err != nil || previous.Size() > limit.CallLog+writers<<10 {
		t.Errorf("the earlier file is %v, %v", previous, err)
	}
}

func TestALogThatCannotBeWrittenWarnsOnce(t *testing.T) {
	warnings := 0
	log := &Log{Path: t.TempDir(), Warn: func(string) { warnings++ }}
	for range 3 {
		log.Target("sea", "").Add(KindTool, "tides", OK)
	}
	if warnings != 1 {
		t.Errorf("it warned %d times", warnings)
	}
}

func TestAURLIsLoggedWithoutItsSecrets(t *testing.T) {
	if got := new(Log).Target("", "").clean("https://me:pass@sea.example/mcp?key=1"); got != "https://sea.example/mcp" {
		t.Errorf("it is logged as %s", got)
	}
}
