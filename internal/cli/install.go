package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/advice"
	"github.com/placard/placard/internal/client/install"
	"github.com/placard/placard/internal/fetch"
)

type installFlags struct {
	trustFlags
	client         string
	name           string
	file           string
	skillsFolder   string
	isProject      bool
	printOnly      bool
	isSelf         bool
	guard, noGuard bool
}

func (a *app) installCommand() *cobra.Command {
	f := installFlags{trustFlags: trustFlags{fallbackKind: catalog.KindSkill}}
	cmd := &cobra.Command{
		Use:   "install TARGET --client CLIENT",
		Short: "Verify an MCP server or a skill, then add it to a client",
		Long: "Verify an MCP server, then add it to a client's settings. The rest of the file is kept. A secret\n" +
			"is never written: the setting names the environment variable that holds it.\n\n" +
			"A package becomes a command at an exact version, which you are shown and must agree to. It runs\n" +
			"behind the guard, which withholds any tool that changes. --guard does that for a remote server\n" +
			"too.\n\n" +
			"A skill goes in the client's skills folder. If the site has a server too, name the skill with\n" +
			"--entry.\n\n" +
			targetHelp,
		Example: "  placard install example.com --client cursor\n" +
			"  placard install mcp:com.example/tides --client claude-desktop --var PORT_NAME=Brest\n" +
			"  placard install example.com --client claude-code --project --print\n" +
			"  placard install example.com --entry brand-voice --client claude-code\n" +
			"  placard install --self --client codex",
		Args: func(cmd *cobra.Command, args []string) error {
			if f.isSelf {
				return cobra.NoArgs(cmd, args)
			}
			return oneArgument("example.com --client cursor")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.runInstall(cmd, &f, args) },
	}
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.client, "client", "", "the `CLIENT`: "+strings.Join(install.Clients, ", "))
	flags.StringVar(&f.name, "name", "", "the server's `NAME` in the client")
	flags.StringVar(&f.file, "file", "", "the settings `FILE`, if not the usual one")
	flags.StringVar(&f.skillsFolder, "skills-dir", "", "the `DIR` that holds the client's skills, if not the usual one")
	flags.BoolVar(&f.isProject, "project", false, "use the settings of the project in this folder, not your own")
	flags.BoolVar(&f.printOnly, "print", false, "only show the setting, or list the skill's files")
	flags.BoolVar(&f.isSelf, "self", false, "add placard mcp itself, in place of a target")
	flags.BoolVar(&f.guard, "guard", false, "have the client go through placard run, which withholds any tool that changes")
	flags.BoolVar(&f.noGuard, "no-guard", false, "have the client start a package itself, or reach a server whose changes wait")
	cmd.MarkFlagsMutuallyExclusive("guard", "no-guard")
	cmd.MarkFlagsMutuallyExclusive("guard", "self")
	return cmd
}

var (
	serverNamePattern   = regexp.MustCompile(`^[\w-]*$`)
	variableNamePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func (f *installFlags) validate() error {
	switch {
	case !slices.Contains(install.Clients, f.client) && (f.client != "" || f.skillsFolder == "" || f.isSelf):
		return fmt.Errorf("name the client with --client: %s", strings.Join(install.Clients, ", "))
	case !serverNamePattern.MatchString(f.name):
		return errors.New("--name takes letters, digits, hyphens and underscores")
	case f.credentials.tokenEnv != "" && !variableNamePattern.MatchString(f.credentials.tokenEnv):
		return errors.New("--token-env takes a name such as API_KEY, with no $, never the secret itself")
	}
	return nil
}

func (a *app) runInstall(cmd *cobra.Command, f *installFlags, args []string) error {
	if f.client == "" && f.skillsFolder == "" && a.isInteractive() {
		// With no answer, validate says what to pass.
		question := catalog.Variable{Name: "client", Description: "Install it in which client?", Choices: install.Clients}
		f.client, _ = a.askForVariable(question)
	}
	if err := f.validate(); err != nil {
		return err
	}
	if f.isSelf {
		return a.installSelf(cmd, f)
	}
	target := args[0]
	err := a.installTarget(cmd, f, target)
	if errors.Is(err, install.ErrNotInstallable) {
		return exitErrorf(exitFailed, "%s", advice.Explain(err))
	}
	return a.reportUnusable(f.asJSON, target, err)
}

// installTarget verifies the MCP server or the skill at a target, and adds it to the client.
func (a *app) installTarget(cmd *cobra.Command, f *installFlags, target string) error {
	ctx := cmd.Context()
	kind := catalog.KindMCP
	if f.skillsFolder != "" {
		kind, f.fallbackKind = catalog.KindSkill, ""
	}
	if f.guard {
		target = absoluteIfLocal(target) // A card in a file has its path for an identifier.
	}
	service, err := a.verifyService(cmd, &f.trustFlags, target, kind)
	if err != nil {
		return err
	}
	if service.Skill != nil && f.guard {
		return errors.New("--guard is for an MCP server, and this is a skill; placard verify --lock watches a skill's files")
	}
	if service.Skill != nil {
		return a.installSkill(ctx, f, target, service)
	}
	if service.Package != nil {
		return a.installPackage(cmd, f, target, service)
	}
	request, err := a.installRequest(f, service)
	if err != nil {
		return err
	}
	setting, path, err := f.remoteSetting(cmd, service, request)
	if err != nil {
		return err
	}
	if f.guard {
		service = service.Guarded(setting.Name)
	}
	if f.printOnly {
		if err := a.allowWithheld(f, service.CheckWaiting(ctx)); err != nil {
			return err
		}
	} else {
		// A setting that cannot be written is found out before the lock file is changed.
		if path != "" {
			if err := setting.Check(path, f.accept); err != nil {
				return err
			}
		}
		if err := a.recordInLockFile(ctx, f, service, request.Vars, setting.Variables != nil); err != nil {
			return err
		}
		if err := a.writeSetting(ctx, f, setting, path); err != nil {
			return err
		}
	}
	return a.printSetting(f, setting, path, map[string]any{"target": target, "entry": service.Entry})
}

// remoteSetting returns the setting for a remote server, and the file that it goes in, if any.
func (f *installFlags) remoteSetting(
	cmd *cobra.Command, service *connect.Service, request install.Request,
) (setting *install.Setting, path string, err error) {
	name, address, secrets, err := install.Describe(request)
	if err != nil {
		return nil, "", err
	}
	if !f.guard {
		if setting, err = install.For(f.client, request); err != nil {
			return nil, "", err
		}
		setting.Identifier, setting.Endpoint = service.Entry.Identifier, address
		path, err = f.clientSettingsPath()
		return setting, path, errors.Join(checkAddressIsAllowed(service, setting.URL), err)
	}
	if err := checkAddressIsAllowed(service, address); err != nil {
		return nil, "", err
	}
	if setting, err = f.guardedSetting(cmd, service, name, request.Vars, secrets); err != nil {
		return nil, "", err
	}
	setting.Identifier, setting.Endpoint = service.Entry.Identifier, address
	path, err = f.localSettingsPath()
	return setting, path, err
}

// installRequest describes a service and the user's choices to the install package.
// Whatever the user is later asked for is added to the request's Vars, so that it is not asked for twice.
func (a *app) installRequest(f *installFlags, service *connect.Service) (install.Request, error) {
	environment, err := f.credentials.secretVariables()
	if err != nil {
		return install.Request{}, err
	}
	vars, err := f.credentials.publicVars(service.Remotes[:1])
	if err != nil {
		return install.Request{}, err
	}
	request := install.Request{
		Identifier:    service.Entry.Identifier,
		Remotes:       service.Remotes,
		Name:          cmp.Or(f.name, nameInRegistry(service)),
		Vars:          vars,
		Environment:   environment,
		TokenVariable: f.credentials.tokenEnv,
		TokenHeader:   f.credentials.tokenHeader,
		WantsKey:      f.credentials.tokenFile != "" || f.credentials.tokenHeader != "",
	}
	if a.isInteractive() {
		request.Ask = func(variable catalog.Variable) (string, error) {
			answer, err := a.askForVariable(variable)
			vars[variable.Name] = answer
			return answer, err
		}
	}
	return request, nil
}

// nameInRegistry returns what a client calls a server that comes from an MCP registry, and "" for any other.
func nameInRegistry(service *connect.Service) string {
	if service.Entry.Registry == "" {
		return ""
	}
	return install.PackageName(service.Entry.Card.Name)
}

// checkAddressIsAllowed refuses an address that Placard's guarded HTTP client would refuse, such as a private one.
// The user's client has no such guard, so a card could otherwise aim it at the user's own network.
func checkAddressIsAllowed(service *connect.Service, address string) error {
	parsed, err := url.Parse(address)
	if err != nil {
		return fmt.Errorf("%w: %w", install.ErrNotInstallable, err)
	}
	guard := service.Report.Client().Transport.(*fetch.Client)
	if err := guard.Check(parsed); err != nil {
		return fmt.Errorf("%w: %w", install.ErrNotInstallable, err)
	}
	return nil
}

// clientSettingsPath returns the file for a remote server's setting.
// It returns "" for a client that keeps such servers in no file, even if --file is given.
func (f *installFlags) clientSettingsPath() (string, error) {
	usual, err := install.File(f.client, f.isProject)
	if usual != "" && f.file != "" {
		return f.file, nil
	}
	return usual, err
}

// writeSetting adds a setting to the client's file, if it has one, and warns of any values that it replaced.
func (a *app) writeSetting(ctx context.Context, f *installFlags, setting *install.Setting, path string) error {
	if path == "" {
		return nil
	}
	if err := setting.Write(ctx, path, f.accept); err != nil {
		return err
	}
	if f.file != "" || f.isProject {
		journal, err := guardJournal()
		if err == nil {
			err = journal.AddPlace(ctx, install.NewPlace(f.client, path))
		}
		if err != nil {
			a.warn(fmt.Sprintf("placard list and placard remove may not find %s by themselves: %v", path, err))
		}
	}
	if setting.Replaced != nil {
		a.warn("these earlier settings of " + setting.Name + " were replaced: " + strings.Join(setting.Replaced, ", "))
	}
	if obstacle := install.Obstacle(f.client, path); obstacle != "" {
		a.warn(obstacle)
	}
	return nil
}

// printSetting says where a setting was written, or prints it if it was not. jsonReport has any further members for --json.
func (a *app) printSetting(f *installFlags, setting *install.Setting, path string, jsonReport map[string]any) error {
	a.warn(setting.Notes...)
	if f.asJSON {
		jsonReport["name"] = setting.Name
		jsonReport["file"] = path
		jsonReport["setting"] = setting.Text
		jsonReport["variables"] = setting.Variables
		return a.out.json(jsonReport)
	}
	if f.printOnly || path == "" {
		a.out.lines(setting.Text)
	} else {
		a.out.line("%s is in %s.", setting.Name, path)
	}
	if len(setting.Variables) > 0 && setting.Notes == nil {
		a.log.line("Set %s where the client starts.", strings.Join(setting.Variables, " and "))
	}
	switch {
	case f.printOnly || path == "":
	case f.guard:
		a.log.line("Next: restart %s. If a tool changes, the guard withholds it until you run placard review.", f.client)
	case f.isSelf || f.noGuard:
		a.log.line("Next: restart %s.", f.client)
	default:
		a.log.line("Next: restart %s. The server is not guarded; to have changed tools withheld, run placard guard.", f.client)
	}
	return nil
}
