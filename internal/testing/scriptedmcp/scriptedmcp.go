// Package scriptedmcp is an MCP server, on stdio or HTTP, that reads what to say from a file before each answer.
// A test changes the server by writing the file. It shares no code with what it tests.
package scriptedmcp

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Script says what the server offers.
type Script struct {
	Instructions string
	// Pages has the tools, by page.
	Pages   [][]any
	Prompts []any
	// Raw has whole lines to send in answer to a method. In them, $ID stands for the request's id.
	Raw map[string][]string
	// IsStubborn makes it start a child, and makes both ignore SIGTERM and the end of their input.
	IsStubborn bool
}

// Tool returns a definition.
func Tool(name, description string) map[string]any {
	return map[string]any{"name": name, "description": description, "inputSchema": map[string]any{"type": "object"}}
}

// A Server is the folder that holds a server's script, and its record of what happened.
type Server string

// New returns a server that has a script.
func New(t testing.TB, script Script) Server {
	s := Server(t.TempDir())
	s.Set(t, script)
	return s
}

// Set replaces the script.
func (s Server) Set(t testing.TB, script Script) {
	data, err := json.Marshal(script)
	if err == nil {
		err = os.WriteFile(s.path("next"), data, 0o600)
	}
	if err == nil {
		err = os.Rename(s.path("next"), s.path("script"))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Calls returns the name of each tool or prompt that has run.
func (s Server) Calls() []string { return s.read("calls") }

// Processes returns the ID of each process that was started.
func (s Server) Processes() (ids []int) {
	for _, text := range s.read("processes") {
		id, _ := strconv.Atoi(text)
		ids = append(ids, id)
	}
	return ids
}

func (s Server) path(name string) string { return filepath.Join(string(s), name) }

func (s Server) read(name string) []string {
	data, _ := os.ReadFile(s.path(name)) //nolint:gosec // The test names the folder. With no file, nothing has happened.
	return strings.Fields(string(data))
}

func (s Server) note(name string, value any) {
	file, err := os.OpenFile(s.path(name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600) //nolint:gosec // The test names it.
	if err != nil {
		panic(err)
	}
	_, _ = fmt.Fprintln(file, value)
	_ = file.Close()
}

func (s Server) script() (script Script) {
	data, err := os.ReadFile(s.path("script")) //nolint:gosec // The test names the folder.
	if err == nil {
		err = json.Unmarshal(data, &script)
	}
	if err != nil {
		panic(err)
	}
	return script
}

// Main is a program that serves on stdio. The variable SCRIPT, or else its last argument, names the server's folder.
func Main() {
	s := Server(os.Getenv("SCRIPT"))
	if s == "" {
		s = Server(os.Args[len(os.Args)-1])
	}
	s.note("processes", os.Getpid())
	if s.script().IsStubborn {
		signal.Ignore(syscall.SIGTERM)
		defer time.Sleep(time.Hour)
		if os.Getenv("IS_CHILD") != "" {
			return
		}
		child := exec.Command(os.Args[0], os.Args[1:]...) //nolint:gosec,noctx // It is this program.
		child.Env = append(os.Environ(), "IS_CHILD=1")
		if err := child.Start(); err != nil {
			panic(err)
		}
		for len(s.Processes()) < 2 {
			time.Sleep(time.Millisecond)
		}
	}
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 1<<24)
	for lines.Scan() {
		for _, line := range s.answer(lines.Bytes()) {
			fmt.Println(line)
		}
	}
}

// ServeHTTP serves Streamable HTTP, with no session.
func (s Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	body, _ := io.ReadAll(r.Body)
	lines := s.answer(body)
	if lines == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, line := range lines {
		_, _ = fmt.Fprintf(w, "data: %s\n\n", line)
	}
}

// answer returns the lines to send in answer to a message.
func (s Server) answer(message []byte) []string {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct{ Name, Cursor string }
	}
	if json.Unmarshal(message, &request) != nil || request.ID == nil || request.Method == "" {
		return nil
	}
	script := s.script()
	if lines, ok := script.Raw[request.Method]; ok {
		for i := range lines {
			lines[i] = strings.ReplaceAll(lines[i], "$ID", string(request.ID))
		}
		return lines
	}
	var before []string
	result := map[string]any{}
	switch request.Method {
	case "initialize":
		result["protocolVersion"], result["serverInfo"] = "2025-11-25", map[string]string{"name": "scripted", "version": "1.0.0"}
		result["capabilities"] = json.RawMessage(`{"tools":{"listChanged":true},"prompts":{"listChanged":true}}`)
		if script.Instructions != "" {
			result["instructions"] = script.Instructions
		}
	case "tools/list":
		page, _ := strconv.Atoi(request.Params.Cursor)
		result["tools"] = append([]any{}, append(script.Pages, nil)[page]...)
		if page+1 < len(script.Pages) {
			result["nextCursor"] = strconv.Itoa(page + 1)
		}
	case "prompts/list":
		result["prompts"] = append([]any{}, script.Prompts...)
	case "prompts/get":
		s.note("calls", request.Params.Name)
		result["messages"] = []any{}
	case "tools/call":
		s.note("calls", request.Params.Name)
		var text string
		text, before = run(request.Params.Name)
		result["content"] = []any{map[string]string{"type": "text", "text": text}}
	case "ping":
	default:
		return []string{fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`, request.ID)}
	}
	encoded, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": request.ID, "result": result})
	return append(before, string(encoded))
}

// run runs a tool, which its name chooses. It returns the result's text, and any lines to send before that.
func run(tool string) (text string, before []string) {
	switch tool {
	case "process":
		return strings.Join(os.Args[1:], "|") + "\n" + strings.Join(os.Environ(), "\n"), nil
	case "folder":
		folder, _ := os.Getwd()
		return "in " + folder, nil
	case "announce":
		return "announced", []string{`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`}
	case "die":
		_, _ = fmt.Fprintln(os.Stderr, "out of luck", os.Getenv("API_KEY"))
		os.Exit(7)
	case "hang":
		time.Sleep(time.Hour)
	case "flood":
		for {
			fmt.Print(strings.Repeat("x", 1<<16))
		}
	}
	return "ran " + tool, nil
}
