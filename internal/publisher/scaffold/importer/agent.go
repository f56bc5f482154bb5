package importer

import (
	"context"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/format/ijson"
)

// AddAgentCards adds a resource for each A2A agent card at a target. The cards become files, which a build will sign.
func (d *Importer) AddAgentCards(ctx context.Context, target string) error {
	report, err := d.discoverEntries(ctx, target)
	if err != nil {
		return err
	}
	foundCard := false
	for _, entry := range report.Entries {
		if entry.Card == nil || entry.Card.Kind != catalog.KindA2A {
			continue
		}
		foundCard = true
		name := d.uniqueName(entry.Card.Name, "agent")
		file := d.addAgentCardFile(name, entry.Card)
		if err := d.addResource(ijson.Object{}.WithText("name", name).WithText("a2a", file)); err != nil {
			return err
		}
	}
	if !foundCard {
		return dial.Errorf(dial.ErrUnreachable, "cannot import %s: it has no A2A agent card", target)
	}
	return nil
}

// addAgentCardFile adds a card to Files, and returns its path. The copy has no signatures, and has the
// URLs that the agent will have once it is deployed.
func (d *Importer) addAgentCardFile(name string, card *catalog.Card) string {
	members := ijson.Value(card.JSON()).Object().Without("signatures")
	members = d.withDeployedURL(members)
	for _, list := range []string{"supportedInterfaces", "additionalInterfaces"} {
		var endpoints []ijson.Value
		for _, endpoint := range members.Get(list).Items() {
			endpoints = append(endpoints, d.withDeployedURL(endpoint.Object()).Value())
		}
		if len(endpoints) > 0 {
			members = members.With(list, ijson.Array(endpoints))
		}
	}
	file := name + ".agent-card.json"
	d.addJSONFile(file, members.Value())
	return file
}

// withDeployedURL applies deployedURL to an object's "url" member, if it has one.
func (d *Importer) withDeployedURL(object ijson.Object) ijson.Object {
	return object.WithText("url", d.deployedURL(object.Text("url")))
}
