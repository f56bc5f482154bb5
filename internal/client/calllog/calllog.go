// Package calllog keeps the record that placard log shows: which tool of which server was used, when, and how that ended.
//
// It is two files of JSON lines, the current one and the one before. Any number of processes append at once, each
// line in one write. Only the change from one file to the next takes a lock.
package calllog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/limit"
)

// previousSuffix follows the log's name in that of the file before it.
const previousSuffix = ".1"

// An Event is one line of the log. It has no place for an argument, a result or an error's text.
type Event struct {
	Time time.Time `json:"time"`
	// Via is the command that wrote it: run, mcp or connect.
	Via string `json:"via"`
	// Server is the user's name for the server, or else its identifier, or else the target that was refused.
	Server     string `json:"server"`
	Identifier string `json:"identifier,omitempty"`
	// Kind is tool, prompt, instructions, resource, message or server.
	Kind    string `json:"kind"`
	Name    string `json:"name,omitempty"`
	Outcome string `json:"outcome"`
}

// A Log appends events. It is safe for concurrent use.
type Log struct {
	// Path is that of the current file. With none, nothing is logged.
	Path string
	// Via goes in each event.
	Via string
	// Warn is told of the first failure.
	Warn func(string)

	mu        sync.Mutex
	file      *os.File
	opened    fs.FileInfo
	hasWarned bool
}

// add appends an event. It never waits for the disk to keep it, and a failure stops nothing.
func (l *Log) add(event Event) {
	if l.Path == "" {
		return
	}
	event.Time, event.Via = time.Now().UTC().Truncate(time.Millisecond), l.Via
	line, _ := json.Marshal(event) // It has only strings and a time.
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.prepare()
	if err == nil {
		_, err = l.file.Write(append(line, '\n'))
	}
	if err != nil && !l.hasWarned {
		l.hasWarned = true
		l.Warn(fmt.Sprintf("calls go on, but placard log will miss them: %v", err))
	}
}

// prepare makes l.file the current file, with room in it. Another process may have moved on to a new one.
func (l *Log) prepare() error {
	current, err := os.Stat(l.Path)
	switch {
	case err != nil:
	case current.Size() >= limit.CallLog:
		if err := rotate(l.Path); err != nil {
			return err
		}
	case l.file != nil && os.SameFile(current, l.opened):
		return nil
	}
	l.closeFile()
	if err := os.MkdirAll(filepath.Dir(l.Path), 0o700); err != nil {
		return err
	}
	// Windows lets an open file be renamed only if it was opened through a root.
	folder, err := os.OpenRoot(filepath.Dir(l.Path))
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	if l.file, err = folder.OpenFile(filepath.Base(l.Path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return err
	}
	l.opened, err = l.file.Stat()
	return err
}

// rotate makes a full file the previous one, unless another process has done so first.
func rotate(path string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	lock, err := atomicfile.Acquire(ctx, path)
	if err != nil {
		return err
	}
	defer lock.Release()
	current, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && current.Size() < limit.CallLog) {
		return nil
	}
	return os.Rename(path, path+previousSuffix)
}

// Close closes the file.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeFile()
}

func (l *Log) closeFile() {
	if l.file != nil {
		_ = l.file.Close() // Each write has reported its own failure.
		l.file = nil
	}
}

// Read returns the events of the log at a path, oldest first, and the number of lines that could not be read.
func Read(path string) (events []Event, damaged int, err error) {
	for _, file := range []string{path + previousSuffix, path} {
		content, err := atomicfile.ReadIfExists(file)
		if err != nil {
			return nil, 0, err
		}
		for line := range bytes.Lines(content) {
			var event Event
			if json.Unmarshal(line, &event) != nil || event.Outcome == "" {
				damaged++
				continue
			}
			events = append(events, event)
		}
	}
	return events, damaged, nil
}
