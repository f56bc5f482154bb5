package check

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/hostname"
)

// This file has what the official MCP Registry asks of a server.json beyond the schema. Other registries need not.

const codeRegistryRule = "registry-rule"

// The official registry's limits, in bytes.
const (
	maxServerJSONBytes    = 131_072
	maxStringBytes        = 4096
	maxPublisherMetaBytes = 4096
)

var nameHalfPattern = regexp.MustCompile(`^[a-zA-Z0-9].*[a-zA-Z0-9]$`)

// defaultRegistries has, for each type, the domain of the one registry that its packages may come from.
var defaultRegistries = map[string]string{"npm": "npmjs", "pypi": "pypi", "nuget": "nuget", "cargo": "crates"}

// A refuseFunc reports that the official registry refuses a member, or with "" the object itself.
type refuseFunc func(member, what, hint string)

func refuserAt(at jsontext.Pointer, report reportFunc) refuseFunc {
	return func(member, what, hint string) {
		pointer := at
		if member != "" {
			pointer = at.AppendToken(member)
		}
		report(codeRegistryRule, pointer, "the official MCP Registry refuses "+what, hint+", if you publish there")
	}
}

// officialRegistryRules is a [rule]. It leaves alone whatever the schema refuses.
func officialRegistryRules(value ijson.Value, at jsontext.Pointer, report reportFunc) {
	server := value.Object()
	if server == nil {
		return
	}
	refuse := refuserAt(at, report)
	if server.Get("$schema") == nil {
		refuse("", `a server.json with no "$schema"`, "add the current schema's address")
	}
	if len(value) > maxServerJSONBytes {
		refuse("", fmt.Sprintf("a server.json of more than %d bytes", maxServerJSONBytes), "shorten it")
	}
	if version := server.Text("version"); version == serverjson.Latest || !config.IsExactVersion(version) {
		refuse("version", `a version that is a range, or "latest"`, "name one version")
	}
	namespace, name, hasHalves := strings.Cut(server.Text("name"), "/")
	if hasHalves && (!nameHalfPattern.MatchString(namespace) || !nameHalfPattern.MatchString(name)) {
		refuse("name", "a name unless each half has two characters or more, with a letter or a digit at both ends", "change it")
	}
	for i, item := range server.Get("packages").Items() {
		checkRegistryPackage(item.Object(), refuserAt(at.AppendToken("packages").AppendToken(strconv.Itoa(i)), report))
	}
	for _, member := range []string{"packages", "remotes"} {
		checkRegistryStrings(server.Get(member), at.AppendToken(member), report)
	}
	checkRegistryMeta(server.Get("_meta").Object(), at.AppendToken("_meta"), report)
}

func checkRegistryPackage(p ijson.Object, refuse refuseFunc) {
	registryType := p.Text("registryType")
	refuseMembers := func(hint string, members ...string) {
		for _, member := range members {
			if p.Text(member) != "" {
				refuse(member, fmt.Sprintf("%q in a package of type %s", member, registryType), hint)
			}
		}
	}
	switch registryType {
	case "npm", "pypi":
		refuseMembers("remove it", "fileSha256")
		if p.Get("version") == nil {
			refuse("", "a package of type "+registryType+` with no "version"`, "add it")
		}
	case "oci":
		refuseMembers(`put the whole reference in "identifier"`, "version", "registryBaseUrl", "fileSha256")
	case "mcpb":
		if p.Get("fileSha256") == nil {
			refuse("", `a package of type mcpb with no "fileSha256"`, "add it")
		}
		if !isReleaseOfMCPBundle(p.Text("identifier")) {
			refuse("identifier", `a bundle unless it is in a release on GitHub or GitLab, with "mcp" in its URL`, "move it there")
		}
	case "nuget", "cargo", "":
	default:
		refuse("registryType", fmt.Sprintf("a package of type %.40q", registryType), "use npm, pypi, oci, nuget, cargo or mcpb")
	}
	if base := p.Text("registryBaseUrl"); base != "" && defaultRegistries[registryType] != "" {
		owner, _, _ := strings.Cut(hostname.Registrable(hostname.FromRawURL(base)), ".")
		if owner != defaultRegistries[registryType] {
			refuse("registryBaseUrl", "a package that is not on its type's usual registry", "publish the package there")
		}
	}
}

func isReleaseOfMCPBundle(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	isOnForge := slices.Contains([]string{"github.com", "gitlab.com"}, strings.TrimPrefix(u.Hostname(), "www."))
	isRelease := strings.Contains(u.Path, "/releases/") || strings.Contains(u.Path, "/package_files/")
	return isOnForge && isRelease && strings.Contains(strings.ToLower(address), "mcp")
}

// checkRegistryStrings reports each string in a value, at any depth, that is too long.
func checkRegistryStrings(value ijson.Value, at jsontext.Pointer, report reportFunc) {
	if len(value) <= maxStringBytes {
		return
	}
	if len(value.Text()) > maxStringBytes {
		refuserAt(at, report)("", fmt.Sprintf("a string of more than %d bytes here", maxStringBytes), "shorten it")
	}
	for _, member := range value.Object() {
		checkRegistryStrings(member.Value, at.AppendToken(member.Name), report)
	}
	for i, item := range value.Items() {
		checkRegistryStrings(item, at.AppendToken(strconv.Itoa(i)), report)
	}
}

func checkRegistryMeta(meta ijson.Object, at jsontext.Pointer, report reportFunc) {
	for _, member := range meta {
		if member.Name != serverjson.PublisherMeta {
			report(codeRegistryRule, at.AppendToken(member.Name),
				fmt.Sprintf(`the official MCP Registry drops %.100q from "_meta"`, member.Name),
				"move it under "+serverjson.PublisherMeta+", if you publish there")
		} else if compact, _ := member.Value.Canonical(); len(compact) > maxPublisherMetaBytes {
			refuserAt(at, report)(member.Name, fmt.Sprintf("more than %d bytes here", maxPublisherMetaBytes), "shorten it")
		}
	}
}
