// Package connect turns a verified entry into an MCP session or an A2A
// conversation, or installs it as a skill, and remembers what was trusted.
//
// [Verify] finds and judges the entry, and sends nothing to its endpoint unless
// it passes. The [Service] that it returns connects only to an address in the
// bytes that were judged.
package connect

import (
	"context"
	"sync"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/trust"
)

// Options adjust [Verify]. The zero value wants one MCP server, of at least identity.
type Options struct {
	// Find says where to look. Its Entry chooses among several services, and its
	// Timeout also bounds each exchange with the endpoint.
	Find discover.Options
	// Kind is [catalog.KindMCP], [catalog.KindA2A] or [catalog.KindSkill]. Empty prefers MCP to A2A, and takes no skill.
	Kind catalog.Kind
	// FallbackKind, if set, is taken when the target has nothing of Kind.
	FallbackKind catalog.Kind
	// Transport keeps only the remotes of one transport, such as [catalog.TransportSSE].
	// A package is taken only if no remote can be used, or with [catalog.TransportStdio].
	Transport string
	// Package takes a package in place of any remote. It is the package's type, such as npm, or its identifier.
	Package string
	// AllowCommand is asked before a package is started, and allows that by returning nil. With none, no package starts.
	// A package is a stranger's code, so allow only a command that a person has seen whole.
	AllowCommand func(Command) error
	// TrustedFolders hold the projects in which a package may start. In any other project, a file such as .npmrc could put
	// other code in the package's place. So it starts in a folder of Placard's own instead, and [Credentials.Warn] is told.
	TrustedFolders []string
	// AllowUnsigned, if set, is asked about an entry that is refused only because it is unsigned, and may let it pass.
	AllowUnsigned func(discover.Entry) bool
	// Require is the lowest status that passes; a failed entry never does. Empty
	// means identity, or a lower status that the lock file has recorded.
	Require trust.Status
	// Lock is the path of the lock file. Empty means that nothing is remembered.
	Lock string
	// LockStore, if set, keeps the lock file's content in place of the file at Lock.
	LockStore LockStore
	// LockPreviews lets a preview use the lock file. Leave it off for a file that
	// also holds live sites, since a preview can claim any domain.
	LockPreviews bool
	// ReadOnly checks a service against the lock file, but records nothing there.
	ReadOnly bool
	// Accept lets a service pass although it differs from its record in the lock file.
	Accept bool

	// Checks are rules of your own. No other option lets pass what they refuse.
	Checks Checks

	// AcceptSignedFrom has the domains of the publishers whose changes pass the guard if they have signed them.
	AcceptSignedFrom []string
	// KeepToolChanges leaves the recorded tools of a server with no guard as they are, so that
	// the next session shows the same changes. Set it for a session that no person watches.
	KeepToolChanges bool
	// KeepPackage, with Package or the stdio transport, takes the package that the lock file has if its publisher now offers
	// another. If the target is out of reach, it does so for a guarded package, whose entry is then unverifiable.
	KeepPackage bool
}

// Checks let a caller refuse a service before anything is sent to it.
// [Verify] calls each one that is set, in this order, and returns its error.
type Checks struct {
	// Target is called before anything is fetched.
	Target func(ctx context.Context, target string) error
	// Entry is called once the catalogs are read, before the entry's url is tried as an endpoint.
	// For a URL that no catalog lists, that is an entry with the URL for its identifier.
	Entry func(context.Context, discover.Entry) error
	// Service is called when the endpoints or the package are known. It may take remotes away, but must leave one.
	Service func(context.Context, *Service) error
}

// runCheck calls one of the [Checks], if it is set.
func runCheck[T any](ctx context.Context, check func(context.Context, T) error, value T) error {
	if check == nil {
		return nil
	}
	return check(ctx, value)
}

// A Service is an entry that has passed [Verify], and can be connected to.
type Service struct {
	// Entry is the entry that was chosen, with its verdict.
	Entry discover.Entry
	// Report is all that was learnt about the target.
	Report *discover.Report
	// Kind is [catalog.KindMCP], [catalog.KindA2A] or [catalog.KindSkill].
	Kind catalog.Kind
	// Remotes are the ways to reach it, best first. There is at least one. A package has one
	// of [catalog.TransportStdio], with its inputs for Variables and the template of its command for a URL.
	Remotes []catalog.Remote
	// Package is set if the service runs on this machine.
	Package *catalog.Package
	// Accepted lists the changes that [Options.Accept] let through.
	Accepted []string
	// Notes say what was relied on that no signature proves. They may quote a document, so escape them before display.
	Notes []string
	// Skill is set for a skill. Its one remote is the address that it was downloaded from.
	Skill *Skill

	options Options
	target  string
	// recipe is set for a package.
	recipe *launch.Recipe
	// wantsGuard and guardName are set by [Service.Guarded].
	wantsGuard bool
	guardName  string
	// isKeptPackage reports that the package is the lock file's, and isUnchecked that the entry is too.
	isKeptPackage, isUnchecked bool
	// lock is nil if nothing is remembered about the service.
	lock lockfile.Store
	// allRemotes has every remote of the card, including those of transports that will not be used.
	allRemotes []catalog.Remote
	// recorded is what the lock file held when the service was verified, or nil.
	recorded *lockfile.Record
	state    *serviceState
}

// serviceState is what changes while a service is in use. Copies of a [Service] share it.
type serviceState struct {
	mu sync.Mutex
	// dialers holds every dialer that was made for the service. Each knows the secrets that it must hide.
	dialers []*dial.Dialer
	// written is the record that this service last wrote, or nil.
	written *lockfile.Record
	// isGuarded is set once the lock file is seen to have a guard for the service.
	isGuarded bool
	// aliases are the guarded records that it last had for the same endpoint or package.
	aliases []*lockfile.Record
}
