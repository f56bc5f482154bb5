package cli

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/install"
	"github.com/placard/placard/internal/client/launch"
)

// installPackage adds a verified package to a client, once the user has agreed to its command. It does not start it.
func (a *app) installPackage(cmd *cobra.Command, f *installFlags, target string, service *connect.Service) error {
	ctx := cmd.Context()
	request, err := a.installRequest(f, service)
	if err != nil {
		return err
	}
	plan, err := planPackage(service, request)
	if err != nil {
		return err
	}
	name := cmp.Or(f.name, install.PackageName(service.Entry.Card.Name), "server")
	environment := install.SecretVariables(plan, name, request.Environment)
	var setting *install.Setting
	f.guard = f.isGuarded(service)
	if f.guard {
		service = service.Guarded(name)
		setting, err = f.guardedSetting(cmd, service, name, plan.Vars, environment)
	} else {
		setting, err = install.ForPackage(f.client, install.PackageRequest{Name: name, Plan: plan, Environment: environment})
	}
	if err != nil {
		return err
	}
	path, err := f.localSettingsPath()
	if err != nil {
		return err
	}
	command := connect.Command{
		Identifier: service.Entry.Identifier, Line: plan.String(), Cautions: plan.Cautions, Vars: plan.Vars,
	}
	if err := a.allowWithheld(f, service.CheckWaiting(ctx)); err != nil {
		return err
	}
	a.printUnusedInputs(service.Remotes[0].Variables, request)
	a.warnOfProject(f, plan)
	if f.printOnly {
		a.printCommand(command, environment)
	} else {
		// A setting that cannot be written is found out before anything is asked or recorded.
		if err := setting.Check(path, f.accept); err != nil {
			return err
		}
		if err := a.requireConsent(ctx, &f.trustFlags, command, environment); err != nil {
			return err
		}
		if err := service.Remember(); err != nil {
			return err
		}
		if err := a.writeSetting(ctx, f, setting, path); err != nil {
			return err
		}
	}
	report := map[string]any{"target": target, "entry": service.Entry, "command": command.Line, "cautions": command.Cautions}
	return a.printSetting(f, setting, path, report)
}

// planPackage fills in the inputs of a service's package. It completes the request's Environment with the user's key.
func planPackage(service *connect.Service, request install.Request) (*launch.Plan, error) {
	recipe, err := launch.NewRecipe(*service.Package, service.Entry.Registry)
	if err != nil {
		return nil, err
	}
	if request.TokenVariable != "" {
		secret, err := recipe.KeyVariable(request.Environment)
		if err != nil {
			return nil, err
		}
		request.Environment[secret] = request.TokenVariable
	}
	// A plan asks only whether a secret has a value, so the name of its variable stands for that.
	given := maps.Clone(request.Vars)
	maps.Copy(given, request.Environment)
	recipe = recipe.Adjusted(request.Vars, slices.Collect(maps.Keys(request.Environment)))
	values, err := dial.Values(catalog.Remote{Variables: recipe.Variables}, given, request.Ask)
	if err != nil {
		return nil, err
	}
	return recipe.Fill(values)
}

// warnOfProject says what happens if the client starts the package in the current folder. Most clients would hide that later.
func (a *app) warnOfProject(f *installFlags, plan *launch.Plan) {
	switch project, _ := plan.UntrustedProject(".", trustedFolders()); { // placard run reports any error.
	case project == nil:
	case f.guard:
		a.warn("in this project, the package will start in a folder of Placard's own, since " + project.Danger() +
			"; that matters only if the server needs this folder; " + project.HowToTrust())
	default:
		a.warn("the client will start the package itself, so in this project " + project.Danger())
	}
}

// printUnusedInputs names the optional inputs that have no value. Publishers often forget to mark a key as required.
func (a *app) printUnusedInputs(variables []catalog.Variable, request install.Request) {
	var plain, secret []string
	for _, variable := range variables {
		switch {
		case variable.Required || variable.Default != "" || request.Vars[variable.Name]+request.Environment[variable.Name] != "":
		case variable.Secret:
			secret = append(secret, variable.Name)
		default:
			plain = append(plain, variable.Name)
		}
	}
	if plain != nil {
		printEvidenceRow(a.log, "optional", "--var NAME=VALUE sets "+strings.Join(plain, ", "))
	}
	if secret != nil {
		printEvidenceRow(a.log, "optional", "--var-env NAME=VARIABLE sets the secret "+strings.Join(secret, ", "))
	}
}

// localSettingsPath returns the file for a local server's setting.
func (f *installFlags) localSettingsPath() (string, error) {
	if f.file != "" {
		return f.file, nil
	}
	return install.LocalFile(f.client, f.isProject)
}
