package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/server/atomfeed"
)

// A history is one page of the changes that the registry has seen, the latest first.
type history struct {
	// Identifier is empty if the changes are those of every entry.
	Identifier string
	Changes    []shownChange
	// Older links to the next page, if there is one, and Feed to the same changes in Atom.
	Older, Feed string
}

// A shownChange is a change with a title in plain words, and a diff.
type shownChange struct {
	ard.Change
	Title string
	Diff  []definition.Line
}

// showChanges shows how one entry, or all of them, have changed.
func (p *Pages) showChanges(x *exchange) error {
	parameters := x.r.URL.Query()
	page, err := p.readHistory(x, ard.ReadChangeQuery(parameters), api.PageRequest{Token: parameters.Get("after")})
	if err != nil {
		return err
	}
	return x.render(http.StatusOK, "changes", page)
}

func (p *Pages) readHistory(x *exchange, query ard.ChangeQuery, request api.PageRequest) (*history, error) {
	page, err := p.Registry.Changes(x.r.Context(), x.Caller, query, request)
	if err != nil {
		return nil, err
	}
	shown := &history{Identifier: query.Identifier, Feed: link(atomfeed.Path, query.Values(), "after", "")}
	if page.PageToken != "" {
		shown.Older = link("/changes", query.Values(), "after", page.PageToken)
	}
	for _, change := range page.Changes {
		diff := definition.Diff(comparableState(change.Before, nil), comparableState(change.After, change.Before.Tools))
		shown.Changes = append(shown.Changes, shownChange{Change: change, Title: titleOf(&change), Diff: diff})
	}
	return shown, nil
}

var changeTitles = map[ard.ChangeKind]string{
	ard.ChangeAdded:        "It was listed",
	ard.ChangeRemoved:      "It was removed",
	ard.ChangeEndpoint:     "Its endpoints or packages changed",
	ard.ChangeKeysRotated:  "It is signed by a new key, which was announced ahead",
	ard.ChangeKeysReplaced: "It is signed by a new key, which was not announced",
}

func titleOf(change *ard.Change) string {
	switch change.Kind {
	case ard.ChangeVersion:
		return "Its version changed " + change.Summary()
	case ard.ChangeStatus:
		return "Its status changed " + change.Summary()
	case ard.ChangeTools:
		return "Its tools changed: " + change.Summary()
	case ard.ChangeLive:
		return "A probe found that it " + liveLabel(listing.LiveState(change.After.Live))
	default:
		return cmp.Or(changeTitles[change.Kind], string(change.Kind))
	}
}

// comparableState returns one side of a change as JSON, or "" if it is empty. earlier holds the tools of the side before it.
// Hashes mean nothing to a reader, so a tool that differs only in its hash gets a sentence.
func comparableState(state ard.EntryState, earlier []ard.ToolState) string {
	var tools ijson.Object
	for _, tool := range state.Tools {
		members := ijson.Object{}.With("description", ijson.String(tool.Description)).With("signed", ijson.Marshal(tool.Signed))
		looksTheSame := func(old ard.ToolState) bool {
			return old.Name == tool.Name && old.Description == tool.Description && old.Hash != tool.Hash
		}
		if slices.ContainsFunc(earlier, looksTheSame) {
			members = members.WithText("definition", "changed in a part that the history does not keep, "+
				"such as its parameters or the end of a long description")
		}
		tools = tools.With(tool.Name, members.Value())
	}
	members := ijson.Object{}.WithText("version", state.Version).WithText("status", state.Status).WithText("probe", state.Live)
	if state.Endpoints != nil {
		members = members.With("endpoints", ijson.Marshal(state.Endpoints))
	}
	if state.Settings != nil {
		members = members.With("settings", ijson.Marshal(state.Settings))
	}
	if state.Keys != nil {
		members = members.With("keys", ijson.Marshal(state.Keys))
	}
	if tools != nil {
		members = members.With("tools", tools.Value())
	}
	if len(members) == 0 {
		return ""
	}
	return string(members.Value())
}
