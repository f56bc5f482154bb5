package connect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/client/lockfile"
)

// A Command is how a package would be started. Its text is the publisher's, so escape it before display.
type Command struct {
	// Identifier is that of the server's entry.
	Identifier string
	// Line is the whole command with its environment, quoted as for a shell, although no shell runs it.
	// It has <NAME> in place of each secret. Two commands that differ have different lines.
	Line string
	// Cautions point out what it does beyond running the package, such as mounting a folder.
	Cautions []string
	// Vars has the values in it that were given or asked for, apart from the secrets.
	Vars map[string]string
}

// offeredPackages returns the packages of the server.json that the card binds, or of a card that is one itself.
func (s *Service) offeredPackages() []catalog.Package {
	switch card := s.Entry.Card; {
	case card == nil || s.Kind != catalog.KindMCP:
		return nil
	case !card.BindsServerJSON():
		return card.Packages
	case s.Entry.ServerJSON != nil:
		return s.Entry.ServerJSON.Packages
	}
	return nil
}

// lacksServerJSON reports whether the card binds a server.json that could not be fetched and checked.
func (s *Service) lacksServerJSON() bool {
	return s.Entry.Card != nil && s.Entry.Card.BindsServerJSON() && s.Entry.ServerJSON == nil
}

// addPackages adds a remote to s.allRemotes for each package that can be run. If none of those is one
// that the options allow, it returns why the others cannot be run. It returns the allowed ones' recipes too.
func (s *Service) addPackages() (allowed []*launch.Recipe, whyNot error) {
	var problems []error
	for _, pkg := range s.offeredPackages() {
		isAllowed := s.options.allowsPackage(pkg)
		recipe, err := launch.NewRecipe(pkg, s.Entry.Registry)
		switch {
		case err != nil && isAllowed:
			problems = append(problems, err)
		case err == nil:
			s.allRemotes = append(s.allRemotes, remoteOf(recipe))
			if isAllowed {
				allowed = append(allowed, recipe)
			}
		}
	}
	const maxReasons = 4
	return allowed, errors.Join(problems[:min(len(problems), maxReasons)]...)
}

func (o Options) allowsPackage(pkg catalog.Package) bool {
	return slices.Contains([]string{"", pkg.Identifier, packageName(pkg)}, o.Package) ||
		strings.EqualFold(o.Package, pkg.RegistryType)
}

// packageName returns the value of [Options.Package] that names exactly one package.
func packageName(pkg catalog.Package) string { return pkg.RegistryType + ":" + pkg.Identifier }

// remoteOf returns the remote that stands for a package, so that a changed command is noticed as a changed endpoint is.
func remoteOf(recipe *launch.Recipe) catalog.Remote {
	return catalog.Remote{Transport: catalog.TransportStdio, URL: recipe.Template(), Variables: recipe.Variables}
}

// wantsPackage reports whether the options rule out every remote server.
func (o Options) wantsPackage() bool { return o.Package != "" || o.Transport == catalog.TransportStdio }

// choosePackage makes the service the first of the allowed packages, or says why there is none.
func (s *Service) choosePackage(allowed []*launch.Recipe, whyNot error) error {
	switch offered := s.offeredPackages(); {
	case len(allowed) > 0:
		s.usePackage(allowed[0])
		return nil
	case s.lacksServerJSON():
		return fmt.Errorf("%w: its card binds a server.json that could not be fetched and checked; "+
			"placard verify says why", ErrUnreachable)
	case whyNot != nil:
		return s.refuse(strings.ReplaceAll(whyNot.Error(), "\n", "; "))
	case len(offered) > 0:
		var names []string
		for _, pkg := range offered {
			names = append(names, packageName(pkg))
		}
		return dial.Errorf(ErrNotFound, "it has no package %.100q; it offers %.200q", s.options.Package, names)
	}
	return dial.Errorf(ErrNotFound, "it offers no package; ask for neither a package nor stdio, to use its endpoint")
}

func (s *Service) usePackage(recipe *launch.Recipe) {
	s.recipe = recipe
	s.Package = &recipe.Package
	s.Remotes = []catalog.Remote{remoteOf(recipe)}
}

// allowedCommand fills in the package's inputs, and returns its command and secrets if [Options.AllowCommand] allows it.
func (s *Service) allowedCommand(credentials Credentials) (launch.Command, []string, error) {
	return dial.PackageCommand(s.recipe, dial.Credentials(credentials), s.options.TrustedFolders, func(plan *launch.Plan) error {
		command := Command{Identifier: s.Entry.Identifier, Line: plan.String(), Cautions: plan.Cautions, Vars: plan.Vars}
		if s.options.AllowCommand == nil {
			return fmt.Errorf("%w: %s", ErrCommandNotAllowed, command.Line)
		}
		return s.options.AllowCommand(command)
	})
}

// newCommandDialer returns the dialer that starts the service's package.
func (s *Service) newCommandDialer(credentials Credentials) (*dial.Dialer, error) {
	command, secrets, err := s.allowedCommand(credentials)
	if err != nil {
		return nil, err
	}
	return dial.NewCommandDialer(command, s.Package.Identifier, secrets, s.options.Find.Timeout), nil
}

// packageRecord returns what the lock file keeps of the service's package, or nil if it is none.
func (s *Service) packageRecord() *lockfile.Package {
	if s.Package == nil {
		return nil
	}
	compact, _ := jsontext.AppendFormat(nil, s.Package.JSON()) // It is valid JSON.
	return &lockfile.Package{Name: packageName(*s.Package), Version: s.Package.Version, JSON: string(compact)}
}
