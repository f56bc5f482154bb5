package fetch

import (
	"net/url"

	"github.com/placard/placard/internal/hostname"
)

// loopbackRegistryDomain is the name under which a registry on this machine is reached, as a preview is.
const loopbackRegistryDomain = "registry.localhost"

// ForRegistry returns the settings for a registry that the user or the operator named, which may therefore be on this machine.
func (c Config) ForRegistry(registry *url.URL) Config {
	if host := hostname.FromURL(registry); hostname.IsLoopback(host) && (registry.Scheme == "http" || c.Map[host] == "") {
		c.Preview = &url.URL{Scheme: registry.Scheme, Host: registry.Host}
		c.PreviewDomain = loopbackRegistryDomain
	}
	return c
}
