//go:build shared

package interop

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/guard"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
)

// mutations returns a copy of a JSON value for each way to change one place in it: another value, one more member, or one fewer.
func mutations(random *rand.Rand, value any) (changed []any) {
	switch value := value.(type) {
	case map[string]any:
		with := func(edit func(map[string]any)) {
			copied := maps.Clone(value)
			edit(copied)
			changed = append(changed, copied)
		}
		with(func(m map[string]any) { m["x-added"] = nil })
		for _, name := range slices.Sorted(maps.Keys(value)) {
			with(func(m map[string]any) { delete(m, name) })
			for _, member := range mutations(random, value[name]) {
				with(func(m map[string]any) { m[name] = member })
			}
		}
	case []any:
		changed = append(changed, append(slices.Clone(value), "added"))
		for i := range value {
			for _, item := range mutations(random, value[i]) {
				changed = append(changed, slices.Concat(value[:i], []any{item}, value[i+1:]))
			}
		}
	case string:
		runes := []rune(value)
		inserted := []rune{' ', 'x', '\u200b', '\U000E0041'}[random.IntN(4)]
		changed = append(changed, string(slices.Insert(runes, random.IntN(len(runes)+1), inserted)))
	case json.Number:
		changed = append(changed, json.Number("7654321"), string(value))
	case bool:
		changed = append(changed, !value)
	default:
		changed = append(changed, "was null")
	}
	return changed
}

func TestRealDefinitionsPinAndEachChangeIsCaught(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pinned, caught := 0, 0
	for _, line := range mcpCorpus(t, "tools-livemcp") {
		var server struct{ Tools []json.RawMessage }
		must(0, json.Unmarshal(line, &server))
		var all []definition.Definition
		var decoded []any
		for _, tool := range server.Tools {
			all = append(all, definition.New(definition.Tool, ijson.Value(tool)))
			decoder := json.NewDecoder(bytes.NewReader(tool))
			decoder.UseNumber()
			decoded = append(decoded, nil)
			must(0, decoder.Decode(&decoded[len(decoded)-1]))
		}
		// pin returns a lock file, and passed says how many of the tools that a later session lists get through.
		pin := func(definitions []definition.Definition) []byte {
			store := new(connect.MemoryLock)
			must(0, must(guard.ForCommand(t.Context(), guard.Config{Store: store}, "server")).PinFirst(t.Context(), definitions))
			return must(store.Read(t.Context()))
		}
		passed := func(lock []byte, tools ...any) (count int) {
			later := must(guard.ForCommand(t.Context(), guard.Config{Store: connect.NewMemoryLock(lock)}, "server"))
			list := must(json.MarshalIndent(map[string]any{"tools": tools}, "", " "))
			for range must(later.Filter(t.Context(), "tools/list", list)).Object().Get("tools").Items() {
				count++
			}
			return count
		}
		// Encoding them again sorts their members, and escapes and spaces them differently.
		if count := passed(pin(all), decoded...); count != len(all) {
			t.Errorf("%d of %d passed: %s", count, len(all), server.Tools)
		}
		pinned += len(all)
		for i, tool := range decoded {
			changed := mutations(random, tool)
			if caught += len(changed); passed(pin(all[i:i+1]), tool) != 1 {
				t.Errorf("by itself it did not pass: %s", all[i].JSON)
			}
			// Each is in a session of its own, where no other change has blocked its name.
			lock := pin(all[i : i+1])
			for _, mutated := range changed {
				if passed(lock, mutated) > 0 {
					t.Errorf("%s passed as %s", must(json.Marshal(mutated)), all[i].JSON)
				}
			}
		}
	}
	t.Logf("%d definitions were pinned, and %d changes were tried", pinned, caught)
}
