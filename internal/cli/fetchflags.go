package cli

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// fetchFlags say how to reach other hosts. Every command that fetches has them.
type fetchFlags struct {
	hostMappings []string
	allowedNets  []string
	caFiles      []string
	at           string
	dnsServer    string
	timeout      time.Duration
	siteTimeout  time.Duration
}

func (f *fetchFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.hostMappings, "map", nil,
		"send a host's requests to a folder or a base URL, as `HOST=TARGET`; * is every other host, and {host} its name")
	flags.StringArrayVar(
		&f.allowedNets,
		"allow-net",
		nil,
		"allow requests to the private addresses in a `CIDR` range, such as 10.0.0.0/8",
	)
	flags.StringArrayVar(&f.caFiles, "ca-file", nil, "trust the root certificates in a PEM `FILE` too")
	flags.StringVar(&f.at, "at", "", "judge signatures as of `TIME`, such as 2026-01-31 or 2026-01-31T12:00:00Z")
	flags.StringVar(&f.dnsServer, "dns-server", "", "ask the DNS server at `ADDR` for discovery records")
	flags.DurationVar(&f.timeout, "timeout", limit.Fetch, "give up on one fetch after this long")
	flags.DurationVar(&f.siteTimeout, "site-timeout", 0,
		"give up on what is left of one site after this long (default 5m, or 30m for a registry's crawl)")
}

// discoverOptions checks the flags, and returns the options that they describe.
func (f *fetchFlags) discoverOptions() (discover.Options, error) {
	options := discover.Options{
		AllowLocalTargets: true,
		Timeout:           f.timeout,
		SiteTimeout:       f.siteTimeout,
		DNSServer:         withDNSPort(f.dnsServer),
	}
	if f.timeout <= 0 {
		return options, errors.New("--timeout must be above zero, such as 10s")
	}
	if f.siteTimeout < 0 {
		return options, errors.New("--site-timeout must be above zero, such as 10m")
	}
	var err error
	options.Map, err = parseHostMappings(f.hostMappings)
	if err != nil {
		return options, err
	}
	if f.at != "" {
		var at config.Date
		if err := at.UnmarshalText([]byte(f.at)); err != nil {
			return options, fmt.Errorf("--at %q: %w", f.at, err)
		}
		options.At = at.Time
	}
	options.AllowNets, err = parseAddressRanges("--allow-net", f.allowedNets)
	if err != nil {
		return options, err
	}
	options.RootCAs, err = loadRootCAs(f.caFiles)
	return options, err
}

// withDNSPort adds port 53 to an address that has no port. An empty address stays empty.
func withDNSPort(address string) string {
	if _, _, err := net.SplitHostPort(address); err == nil || address == "" {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), "53")
}

// parseHostMappings reads the values of --map.
func parseHostMappings(pairs []string) (map[string]string, error) {
	targets := map[string]string{}
	for _, pair := range pairs {
		host, target, _ := strings.Cut(pair, "=")
		isHost := host != "" && !strings.ContainsAny(host, "/*")
		if target == "" || (!isHost && host != "*") {
			return nil, fmt.Errorf("--map takes HOST=TARGET, such as example.com=public or '*=sites/{host}', not %q", pair)
		}
		targets[host] = target
	}
	return targets, nil
}

// parseAddressRanges reads the values of a flag that takes CIDR ranges. A lone address is a range of one.
func parseAddressRanges(flag string, texts []string) ([]netip.Prefix, error) {
	var prefixes []netip.Prefix
	for _, text := range texts {
		prefix, err := parseAddressRange(text)
		if err != nil {
			return nil, fmt.Errorf("%s takes a range such as 10.0.0.0/8, not %q", flag, text)
		}
		prefixes = append(prefixes, prefix)
	}
	return prefixes, nil
}

func parseAddressRange(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Prefix(address.BitLen())
	}
	return netip.ParsePrefix(text)
}

// loadRootCAs returns the system's root certificates together with those in some PEM files.
// With no files it returns nil, which stands for the system's alone.
func loadRootCAs(files []string) (*x509.CertPool, error) {
	if len(files) == 0 {
		return nil, nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool() // A bare container has no roots.
	}
	for _, file := range files {
		data, err := os.ReadFile(file) //nolint:gosec // The user named the file.
		if err != nil {
			return nil, fmt.Errorf("--ca-file: %w", err)
		}
		if !pool.AppendCertsFromPEM(ijson.ToUTF8(data)) {
			return nil, fmt.Errorf(
				`--ca-file: %s holds no certificate in PEM, which starts with "-----BEGIN CERTIFICATE-----"`, file)
		}
	}
	return pool, nil
}
