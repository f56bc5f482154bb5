package serverjson

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
)

// Offers returns the endpoints and packages in a server.json, each in one spelling and without its version.
// Two descriptions that have the same name and share an offer describe the same server.
func Offers(server []byte) []string {
	card, err := (&catalog.Entry{Data: server}).InlineCard()
	if err != nil {
		return nil
	}
	var offers []string
	for _, endpoint := range card.Endpoints {
		offers = append(offers, CanonicalEndpoint(endpoint.URL))
	}
	for _, p := range card.Packages {
		offers = append(offers, canonicalPackage(p))
	}
	slices.Sort(offers)
	return slices.Compact(offers)
}

// CanonicalEndpoint returns the one spelling of an endpoint's URL.
func CanonicalEndpoint(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return strings.TrimRight(address, "/") // It may have a {variable} in its host.
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), ":443")
	u.Path, u.RawPath, u.Fragment = strings.TrimRight(u.Path, "/"), "", ""
	return u.String()
}

var (
	// pypiSeparators are all the same to PyPI (PEP 503).
	pypiSeparators = regexp.MustCompile(`[-_.]+`)
	// imageVersion matches the tag and the digest at the end of an image's reference.
	imageVersion = regexp.MustCompile(`(:[^/:@]+)?(@.*)?$`)
)

func canonicalPackage(p catalog.Package) string {
	kind, identifier := strings.ToLower(p.RegistryType), strings.ToLower(p.Identifier)
	switch kind {
	case "pypi":
		identifier = pypiSeparators.ReplaceAllString(identifier, "-")
	case "oci":
		identifier = imageVersion.ReplaceAllString(identifier, "")
	}
	return kind + " " + identifier
}
