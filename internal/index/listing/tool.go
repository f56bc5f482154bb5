package listing

import (
	"cmp"
	"encoding/json"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/index/rank"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// A Tool is what a registry knows of one tool of an MCP server. Its JSON is stored.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	// InputSchema is nil if the registry has none, or it is too large to keep.
	InputSchema jsontext.Value `json:"inputSchema,omitzero"`
	// Signed reports that the publisher had signed it when it was listed. Read it through [Tool.IsSignedUnder].
	Signed bool `json:"signed,omitzero"`
	// Hash is the SEP-3140 hash of the whole definition. A tool that a card lists has none, since that need not be whole.
	Hash string `json:"contentHash,omitzero"`
}

// IsSignedUnder reports whether a good signature covers the tool, given the present verdict on its server.
func (t Tool) IsSignedUnder(status trust.Status) bool { return t.Signed && status == trust.Verified }

// ShownDescription returns the description, with a note if the registry may have kept only its start.
func (t Tool) ShownDescription() string {
	if utf8.RuneCountInString(t.Description) < limit.Description {
		return t.Description
	}
	return t.Description + "… (The registry keeps no more of this description.)"
}

// A CompactTool is a tool as a search shows it.
type CompactTool struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	InputSchema jsontext.Value `json:"inputSchema,omitzero"`
}

// listedTools returns the tools that an entry's card binds or, failing that, those that an older card lists itself.
func listedTools(e *discover.Entry) (items []ijson.Value) {
	if e.Definitions != nil {
		for _, tool := range e.Definitions.Tools {
			items = append(items, ijson.Value(tool))
		}
		return items
	}
	for _, item := range ijson.Value(e.Card.JSON()).Object().Get("tools").Items() {
		items = append(items, item)
	}
	return items
}

// toolsOf returns the tools of an entry that has a card, within the limits.
// If their schemas do not all fit, the later ones go without, so that every tool can still be found.
func toolsOf(e *discover.Entry, budget *ToolBudget) (tools []Tool) {
	if e.Card.Kind != catalog.KindMCP || budget.isSpent() {
		return nil
	}
	isListed := map[string]bool{}
	schemaBytes := 0
	isSigned := e.SignsDefinitions()
	for _, item := range listedTools(e) {
		tool, ok := ReadTool(item)
		if !ok || isListed[tool.Name] {
			continue
		}
		isListed[tool.Name] = true
		if e.Definitions != nil {
			tool.Signed, tool.Hash = isSigned, definition.New(definition.Tool, item).Hash
		}
		if schemaBytes+len(tool.InputSchema) > limit.Listing {
			tool.InputSchema = nil
		}
		schemaBytes += len(tool.InputSchema)
		if !budget.take(&tool) {
			break
		}
		if tools = append(tools, tool); len(tools) == limit.ListedTools {
			break
		}
	}
	return tools
}

// ReadTool reads a stranger's definition of a tool, which may be only its name. It reports false if there is no usable name.
func ReadTool(definition ijson.Value) (Tool, bool) {
	members := definition.Object()
	description := strings.TrimSpace(cmp.Or(members.Text("description"), members.Text("title")))
	tool := Tool{Name: cmp.Or(members.Text("name"), definition.Text()), Description: truncate(description, limit.Description)}
	if schema := members.Get("inputSchema"); schema.IsObject() {
		tool.InputSchema = jsontext.Value(schema).Clone()
		_ = tool.InputSchema.Compact() // The JSON was checked when it was read.
	}
	// The draft that had tools in a card used the word "dynamic" to say that the server must be asked.
	return tool, tool.Name != "" && len(tool.Name) <= limit.ToolName && definition.Text() != "dynamic"
}

// ToolTexts returns the parts of each tool that a search matches. entry is the listing's members.
func (l *Listing) ToolTexts(entry ijson.Object) []rank.Text {
	tools := l.SearchedTools()
	texts := make([]rank.Text, len(tools))
	// The name is indexed again for each tool, so a stranger's long one is cut.
	server := truncate(entry.Text("displayName"), limit.Name)
	for i, tool := range tools {
		texts[i] = rank.Text{Name: tool.Name, Description: tool.Description, Labels: []string{server}}
		for _, parameter := range ijson.Value(tool.InputSchema).Object().Get("properties").Object() {
			texts[i].Labels = append(texts[i].Labels, parameter.Name)
		}
	}
	return texts
}

// Compact returns the tool with its description cut, so that a result which holds it and
// its server's identifier stays within [limit.ToolResult]. The schema is not counted.
func (t Tool) Compact(identifier string) CompactTool {
	// This is enough for the names of a result's members, its score and what it says of its server.
	const otherBytes = 165
	// The standard library escapes the most, so the result fits whichever encoder writes it.
	size := func(text string) int {
		quoted, _ := json.Marshal(text) // Text always encodes.
		return len(quoted)
	}
	room := limit.ToolResult - otherBytes - size(identifier) - size(t.Name)
	description := strings.Join(strings.Fields(t.Description), " ")
	compact := CompactTool{Name: t.Name, Description: description, InputSchema: t.InputSchema}
	if size(compact.Description) <= room {
		return compact
	}
	runes := []rune(compact.Description)
	tooMany := sort.Search(len(runes), func(count int) bool { return size(string(runes[:count])+"…") > room })
	compact.Description = string(runes[:max(0, tooMany-1)]) + "…"
	return compact
}

// ToolNames returns the names of the tools at some positions.
func (l *Listing) ToolNames(positions []int) (names []string) {
	tools := l.SearchedTools()
	for _, position := range positions {
		names = append(names, tools[position].Name)
	}
	return names
}

// bytesPerTool is about what the index takes for a tool, whatever its text: mostly its vector.
const bytesPerTool = 500

// A ToolBudget counts what one source's tools take, since every entry of a site can name the same large card.
// Its zero value is ready for use.
type ToolBudget struct{ textBytes, schemaBytes int }

func (b *ToolBudget) isSpent() bool { return b.textBytes > limit.BytesFromTools }

// take reports whether the source still has room for a tool. Schemas have a budget of their own, past which it drops them.
func (b *ToolBudget) take(tool *Tool) bool {
	b.textBytes += len(tool.Name) + len(tool.Description) + len(tool.Hash) + bytesPerTool
	if b.schemaBytes += len(tool.InputSchema); b.schemaBytes > limit.BytesFromTools {
		tool.InputSchema = nil
	}
	return !b.isSpent()
}
