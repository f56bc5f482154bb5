package fetch

import (
	"context"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"code.dny.dev/ssrf"

	"github.com/placard/placard/internal/hostname"
)

var public = ssrf.New(ssrf.WithAnyPort())

// A Guard holds the private ranges that may be reached. The empty one allows
// only public addresses.
type Guard []netip.Prefix

// Check returns an error unless addr may be dialled.
func (g Guard) Check(addr netip.Addr) error {
	addr = addr.Unmap().WithZone("")
	network := "tcp6"
	if addr.Is4() {
		network = "tcp4"
	}
	if slices.ContainsFunc(g, func(allowed netip.Prefix) bool { return allowed.Contains(addr) }) ||
		public.Safe(network, netip.AddrPortFrom(addr, 443).String(), nil) == nil {
		return nil
	}
	return failure(CodeRefusedAddress, "%s is a private, loopback or reserved address", addr)
}

var (
	privateEnding = regexp.MustCompile(`\.(localhost|localdomain|local|internal|intranet|lan|home|corp|private|arpa|svc|onion|0x[0-9a-f]*)$`)
	// Services such as nip.io resolve a name to the address that is written in it.
	addressInName = regexp.MustCompile(`(?:^|[.-])(\d+[.-]\d+[.-]\d+[.-]\d+)\.`)
)

// LooksPublic reports whether anyone could reach a host, going by its spelling. It looks up nothing.
func LooksPublic(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return Guard{}.Check(addr) == nil
	}
	if match := addressInName.FindStringSubmatch(host); match != nil {
		if addr, err := netip.ParseAddr(strings.ReplaceAll(match[1], "-", ".")); err == nil && (Guard{}).Check(addr) != nil {
			return false
		}
	}
	_, notDomain := hostname.Domain(host)
	return notDomain == nil && !privateEnding.MatchString(host)
}

// control judges the very address that is about to be dialled, so a name that
// resolves differently a second time gains nothing.
func (g Guard) control(_, address string, _ syscall.RawConn) error {
	addr, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return g.Check(addr.Addr())
}

// checkHost judges a destination that a proxy will dial for us.
func (g Guard) checkHost(ctx context.Context, host string) error {
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return err
	}
	for _, addr := range addrs {
		if err := g.Check(addr); err != nil {
			return err
		}
	}
	return nil
}
