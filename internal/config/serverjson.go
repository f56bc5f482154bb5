package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/placard/placard/internal/format/binding"
	"github.com/placard/placard/internal/format/serverjson"
)

// HasServerJSON reports whether a server.json is written for the server, beside its Server Card.
func (m *MCP) HasServerJSON() bool { return m.ServerJSON || len(m.Packages) > 0 }

var iconSizePattern = regexp.MustCompile(serverjson.IconSizePattern)

// checkServerJSON refuses what a Server Card may have, but a server.json may not.
func (v *validator) checkServerJSON(r *Resource) {
	server := r.MCP
	if server.Link == LinkEndpoint {
		v.Fail(
			server.Place,
			"link",
			`readers find the server.json through the card, so the entry must link to that; remove "link"`,
		)
	}
	if r.Version == serverjson.Latest {
		v.Fail(server.Place, "version", `a server.json has one exact version, such as 1.2.0, not "latest"`)
	}
	meta := server.Meta.Object()
	if meta.Get(binding.ServerJSON) != nil {
		v.Fail(server.Place, "_meta", "placard build writes %q itself; remove it", binding.ServerJSON)
	}
	if provided := meta.Get(serverjson.PublisherMeta); provided != nil && !provided.IsObject() {
		v.Fail(server.Place, "_meta", `%q must hold "key: value" lines`, serverjson.PublisherMeta)
	}
	for _, remote := range server.Remotes {
		if strings.HasPrefix(remote.URL, "{") {
			v.Fail(remote.Place, "url", "in a server.json a URL cannot start with a variable; start it with https://")
		}
	}
	for _, icon := range server.Icons {
		v.checkServerJSONIcon(icon)
	}
}

func (v *validator) checkServerJSONIcon(icon Icon) {
	v.CheckOneOf(icon.Place, "mimeType", icon.MimeType, serverjson.IconTypes...)
	if i := slices.IndexFunc(icon.Sizes, func(size string) bool { return !iconSizePattern.MatchString(size) }); i >= 0 {
		v.Fail(icon.Place, "sizes", "%.40q is not an icon's size; write 48x48, or any", icon.Sizes[i])
	}
	address := icon.Src
	if strings.HasPrefix(address, "/") {
		address = "https://" + v.site.Domain + address
	}
	if len(address) > serverjson.MaxIconURL {
		v.Fail(icon.Place, "src", "in a server.json an icon's address holds %d characters; link to a file", serverjson.MaxIconURL)
	}
}
