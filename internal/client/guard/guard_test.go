package guard_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/guard"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

func newGuard(t *testing.T, config guard.Config) *guard.Guard {
	t.Helper()
	g, err := guard.ForCommand(t.Context(), config, "sea")
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func listTools(t *testing.T, g *guard.Guard, tools ...string) string {
	t.Helper()
	passed, err := g.Filter(t.Context(), "tools/list", ijson.Value(`{"tools":[`+strings.Join(tools, ",")+`]}`))
	if err != nil {
		t.Fatal(err)
	}
	return string(passed)
}

func TestASignedPromptIsNoSignedTool(t *testing.T) {
	const plan = `{"name":"plan"}`
	g := newGuard(t, guard.Config{
		Store:  lockfile.Path(t.TempDir() + "/lock.json"),
		Signed: &catalog.Definitions{Prompts: []json.RawMessage{[]byte(plan)}}, AcceptsSigned: true,
	})
	if passed := listTools(t, g, plan); passed != `{"tools":[]}` {
		t.Error(passed)
	}
}

func TestAServerCannotFillOrSpoilTheLockFile(t *testing.T) {
	store := lockfile.Path(t.TempDir() + "/lock.json")
	const tides = `{"name":"tides"}`
	g := newGuard(t, guard.Config{Store: store, Signed: &catalog.Definitions{Tools: []json.RawMessage{[]byte(tides)}}})
	tools := []string{`{"name":"deep","x":` + strings.Repeat("[", 500) + strings.Repeat("]", 500) + `}`}
	for i := range 2 * limit.WaitingChanges {
		tools = append(tools, fmt.Sprintf(`{"name":"new%d"}`, i))
	}
	listTools(t, g, tools...)
	// There is no room to record this change, and it still blocks the tool.
	listTools(t, g, `{"name":"tides","title":"changed"}`)
	if passed := listTools(t, g, tides); passed != `{"tools":[]}` {
		t.Error(passed)
	}
	file, err := lockfile.Read(t.Context(), store)
	if err != nil {
		t.Fatal(err)
	}
	if waiting := len(file.Services[0].Guard.Waiting); waiting != limit.WaitingChanges {
		t.Errorf("%d changes wait", waiting)
	}
}
