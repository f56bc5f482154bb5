package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/format/ijson"
)

const journalFormat = 1

// A Journal is the path of the file that says what placard guard has changed, so that it can be undone exactly.
// It also lists the files that placard install has written to, so that list and remove can find them from any folder.
// It has parts of settings, which may hold secrets, so only the user may read it.
type Journal string

type journalContent struct {
	Format int `json:"format"`
	// Names has the name of each server's pins, by fingerprint. It outlasts an undo, as the pins do.
	Names map[string]string `json:"names"`
	Edits []journalEdit     `json:"edits"`
	// Installed has the files other than the user's usual ones to which a server was added.
	Installed []Place `json:"installed,omitzero"`
}

// A journalEdit is the wrapping of one server.
type journalEdit struct {
	Place Place    `json:"place"`
	Path  []string `json:"path"`
	// Before and After are the file's text, from the start of the server to the last byte that changed.
	Before []byte `json:"before"`
	After  []byte `json:"after"`
	// Original has the members that the guard may change, as they were. Base is what unwrapping gives for them.
	Original table `json:"original"`
	Base     table `json:"base"`
}

func (c *journalContent) take(server Server) (edit journalEdit, isFound bool) {
	i := slices.IndexFunc(
		c.Edits,
		func(e journalEdit) bool { return e.Place.File == server.File && slices.Equal(e.Path, server.path) },
	)
	if i < 0 {
		return journalEdit{}, false
	}
	edit = c.Edits[i]
	c.Edits = slices.Delete(c.Edits, i, i+1)
	return edit, true
}

func (j Journal) parse(data []byte) (*journalContent, error) {
	content := &journalContent{Format: journalFormat, Names: map[string]string{}}
	// The decoder's message could quote a secret.
	if len(data) > 0 &&
		(json.Unmarshal(ijson.ToUTF8(data), content) != nil || content.Format != journalFormat || content.Names == nil) {
		return nil, fmt.Errorf("%s cannot be read; upgrade Placard, or delete it, and --undo will then keep no layout", j)
	}
	return content, nil
}

func (j Journal) read() (*journalContent, error) {
	data, err := atomicfile.ReadIfExists(string(j))
	if err != nil {
		return nil, err
	}
	return j.parse(data)
}

// update changes the journal. With isDryRun, the change is made to a copy.
func (j Journal) update(ctx context.Context, isDryRun bool, change func(*journalContent)) error {
	if isDryRun {
		content, err := j.read()
		if err == nil {
			change(content)
		}
		return err
	}
	return atomicfile.Update(ctx, string(j), 0o600, func(data []byte) ([]byte, error) {
		content, err := j.parse(data)
		if err != nil {
			return nil, err
		}
		change(content)
		return json.Marshal(content, json.Deterministic(true), jsontext.WithIndent("  "))
	})
}

// Places returns the usual files, some others, and any that placard guard or install has changed. Each comes once.
func (j Journal) Places(others ...Place) ([]Place, error) {
	content, err := j.read()
	if err != nil {
		return nil, err
	}
	places := slices.Concat(UsualPlaces(false), UsualPlaces(true), others, content.Installed)
	for _, edit := range content.Edits {
		places = append(places, edit.Place)
	}
	isSeen := map[string]bool{}
	return slices.DeleteFunc(places, func(p Place) bool {
		wasSeen := isSeen[p.File]
		isSeen[p.File] = true
		return wasSeen
	}), nil
}

// AddPlace records that a server is being added to a file. It drops the files that no longer exist.
func (j Journal) AddPlace(ctx context.Context, place Place) error {
	return j.update(ctx, false, func(content *journalContent) {
		isDropped := func(p Place) bool { return p.File == place.File || !exists(p.File) }
		content.Installed = append(slices.DeleteFunc(content.Installed, isDropped), place)
	})
}

// Forget drops what is kept about some servers, and frees a name, which may be empty, for other pins.
func (j Journal) Forget(ctx context.Context, servers []Server, pinName string) error {
	if !exists(string(j)) {
		return nil
	}
	return j.update(ctx, false, func(content *journalContent) {
		for _, server := range servers {
			content.take(server)
		}
		maps.DeleteFunc(content.Names, func(_, name string) bool { return name == pinName })
	})
}

// A Change is the wrapping or the unwrapping of one server.
type Change struct {
	Server Server
	// PinName is the server's name in placard review. Wrapping chooses one if it is empty.
	PinName string
	// Flags are further ones for placard run.
	Flags []string
	// Words are the command and the arguments that the server gets, or its URL. Err says why it is left as it is.
	Words []string
	Err   error

	members table
}

// PlanWrap decides how some servers of one file go behind the guard, and records that unless isDryRun is set.
// takenNames are those that have pins in the lock file. [Place.Wrap] then makes the changes.
func (j Journal) PlanWrap(ctx context.Context, changes []*Change, program string, takenNames []string, isDryRun bool) error {
	d, err := changes[0].Server.read()
	if err != nil {
		return err
	}
	places, err := j.Places(d.place)
	if err != nil {
		return err
	}
	inUse := namesInUse(places)
	return j.update(ctx, isDryRun, func(content *journalContent) {
		for _, change := range changes {
			fingerprint := change.Server.fingerprint()
			// A command that the user has edited, as for a new version, is compared with what it was in the same place.
			place := fingerprint
			if server := change.Server; server.URL() == "" {
				place = fmt.Sprintf("%q", []string{server.File, server.Project, server.Name})
			}
			change.PinName = cmp.Or(change.PinName, content.Names[place], content.Names[fingerprint], inUse[fingerprint])
			if change.PinName == "" {
				taken := slices.Concat(takenNames, slices.Collect(maps.Values(content.Names)), slices.Collect(maps.Values(inUse)))
				change.PinName = freeName(change.Server.Name, taken)
			}
			change.members = change.Server.wrapped(program, change.PinName, change.Flags)
			change.Words = Server{members: change.members}.words()
			var edit journalEdit
			if edit, change.Err = d.wrap(change); change.Err == nil {
				content.take(change.Server)
				content.Edits = append(content.Edits, edit)
				content.Names[fingerprint], content.Names[place] = change.PinName, change.PinName
			}
		}
	})
}

// namesInUse returns the name of each guarded server's pins, by fingerprint. Another user may have written the setting.
func namesInUse(places []Place) map[string]string {
	names := map[string]string{}
	for _, place := range places {
		servers, _ := place.Servers() // A client cannot start what is in a broken file either.
		for _, server := range servers {
			if run, _ := server.Run(); server.IsWrapped() && bareKey.MatchString(run.Flag("name")) {
				server.members = server.unwrapped(false)
				names[server.fingerprint()] = run.Flag("name")
			}
		}
	}
	return names
}

// freeName returns a name that is like a server's own, can stand in any client's arguments, and is not taken.
func freeName(own string, taken []string) string {
	if !bareKey.MatchString(own) || strings.HasPrefix(own, "-") {
		own = cmp.Or(strings.Trim(nonAlphanumeric.ReplaceAllString(own, "-"), "-"), "server")
	}
	name := own
	for number := 2; slices.Contains(taken, name); number++ {
		name = fmt.Sprintf("%s-%d", own, number)
	}
	return name
}

func (d *document) isTOML() bool { return d.syntax == tomlSyntax{} }

// wrap makes a change, and returns what undoes it.
func (d *document) wrap(change *Change) (journalEdit, error) {
	current, err := d.find(change.Server.path)
	if err != nil {
		return journalEdit{}, err
	}
	before := d.content[current.offset:]
	if err := d.replace(change.Server, change.members); err != nil {
		return journalEdit{}, err
	}
	after := d.content[current.offset:]
	for before != "" && after != "" && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	return journalEdit{
		Place: d.place, Path: current.path, Before: []byte(before), After: []byte(after),
		Original: connectionOf(current.members), Base: connectionOf(Server{members: change.members}.unwrapped(d.isTOML())),
	}, nil
}

// Wrap makes those of the planned changes that have no error, in one write.
func (p Place) Wrap(ctx context.Context, changes []*Change) error {
	return p.update(ctx, func(d *document) error {
		for _, change := range changes {
			if change.Err == nil {
				change.Err = d.replace(change.Server, change.members)
			}
		}
		return nil
	})
}

// Unwrap takes the guard from before some servers of one file, each of which [Server.IsWrapped].
func (j Journal) Unwrap(ctx context.Context, changes []*Change, isDryRun bool) error {
	content, err := j.read()
	if err != nil {
		return err
	}
	var restored []Server
	edit := func(d *document) error {
		for _, change := range slices.Backward(changes) {
			if change.Err = d.unwrap(change, content); change.Err == nil {
				restored = append(restored, change.Server)
			}
		}
		return nil
	}
	place := changes[0].Server.Place
	if isDryRun {
		d, err := place.read()
		if err != nil {
			return err
		}
		return edit(d)
	}
	if err := place.update(ctx, edit); err != nil {
		return err
	}
	return j.Forget(ctx, restored, "")
}

// unwrap puts back the server's very text if that loses none of the user's later edits, and otherwise edits its members.
func (d *document) unwrap(change *Change, journal *journalContent) error {
	current, err := d.find(change.Server.path)
	if err != nil || !current.IsWrapped() {
		return cmp.Or(err, fmt.Errorf("another program has just changed %s; run this again", change.Server.Name))
	}
	members := current.unwrapped(d.isTOML())
	edit, isRecorded := journal.take(current)
	if isRecorded {
		connection := mergeEdits(edit.Original, edit.Base, connectionOf(members))
		members = without(members, connectionMembers...)
		maps.Copy(members, connection)
	}
	restored := Server{members: members}
	if change.Words = restored.words(); change.Words == nil {
		change.Words = []string{restored.URL()}
	}
	exact := *d
	rest, isUnedited := strings.CutPrefix(d.content[current.offset:], string(edit.After))
	exact.content = d.content[:current.offset] + string(edit.Before) + rest
	if err := d.replace(current, members); err != nil {
		return err
	}
	want, _ := d.servers() // It has just been read.
	if got, err := exact.servers(); isRecorded && isUnedited && err == nil &&
		maps.Equal(membersByPath(got), membersByPath(want)) {
		*d = exact
	}
	return nil
}
