package config

import (
	"net/url"

	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/format/binding"
)

// SyncFrom says where placard sync reads a server, in place of its first endpoint or package. It is never published.
type SyncFrom struct {
	yamlfile.Place `json:"-"`
	// URL may be on this machine.
	URL string `json:"url" short:""`
	// Command is a program and its arguments.
	Command []string `json:"command"`
}

// checkDefinitions checks the keys that are about a server's signed tools.
func (v *validator) checkDefinitions(server *MCP) {
	if from := server.SyncFrom; from != nil {
		u, err := url.Parse(from.URL)
		switch {
		case (from.URL == "") == (len(from.Command) == 0):
			v.Fail(server.Place, "syncFrom", `"syncFrom" needs either a "url" or a "command", such as [node, server.js]`)
		case from.URL != "" && (err != nil || u.Host == ""):
			v.Fail(from.Place, "url", `"syncFrom" takes a URL such as http://localhost:3000/mcp, or "command: [node, server.js]"`)
		}
	}
	if server.Definitions == "" {
		return
	}
	if server.Link == LinkEndpoint {
		v.Fail(server.Place, "link", `an entry that links to the endpoint has no card's digest, so no signature would cover `+
			`the tools; remove "link" to sign them, or remove "definitions"`)
	}
	if server.Meta.Object().Get(binding.Definitions) != nil {
		v.Fail(server.Place, "_meta", "placard build writes %q itself; remove it", binding.Definitions)
	}
}
