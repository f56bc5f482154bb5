package cli

import (
	"sync"
)

// A sharedLog is standard error for several goroutines, one of which copies a local server's.
type sharedLog struct {
	mu  sync.Mutex
	log *printer
}

func newSharedLog(log *printer) *sharedLog { return &sharedLog{log: newPrinter(log.raw)} }

// Write passes on a stranger's text. A client's log gets it as it is, and a terminal gets it escaped.
func (s *sharedLog) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log.isTerminal {
		_, _ = s.log.WriteString(escape(string(text), "\n\t"))
	} else {
		_, _ = s.log.Write(text)
	}
	_ = s.log.Flush()
	return len(text), nil // A log that cannot be written is no reason to stop the server.
}

func (s *sharedLog) warn(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log.labelled(yellow, "placard", ": %s", text)
	_ = s.log.Flush()
}
