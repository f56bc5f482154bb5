package fetch

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"code.dny.dev/ssrf"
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
