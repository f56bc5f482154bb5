package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/format/jws"
	"github.com/placard/placard/internal/publisher/keys"
)

func (a *app) keyCommand() *cobra.Command {
	var config configFlag
	var asJSON bool
	list := &cobra.Command{
		Use:   "list",
		Short: "Show each key and its role",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return a.listKeys(&config, asJSON) },
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print the keys as JSON")
	rotate := &cobra.Command{
		Use:   "rotate",
		Short: "Start signing with the next key, which is already published; old signatures still hold",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.rotateKeys(cmd.Context(), &config) },
	}
	retire := &cobra.Command{
		Use:   "retire [KEY]",
		Short: "Stop listing a previous key, or all of them, which ends their signatures",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.retireKeys(cmd.Context(), &config, cmd.Flags().Arg(0))
		},
	}
	export := &cobra.Command{
		Use:   "export",
		Short: "Print the active private key as one line, for PLACARD_KEY in CI",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return a.exportKey(&config) },
	}
	cmd := commandGroup("key", "List, rotate, retire and export the signing keys", list, rotate, retire, export)
	config.addTo(cmd)
	return cmd
}

// projectKeys are a project's signing keys.
type projectKeys struct {
	domain string
	// state has the public keys and their roles, and secret has the private keys that are at hand.
	state  *keys.State
	secret *keys.Secret
	// hasKeyFile says that the project's own key file exists.
	hasKeyFile bool
}

// readProjectKeys reads a project's keys. A command that changes them must lock the project first.
// The key file is preferred to PLACARD_KEY, which is a copy of only a part of it.
func readProjectKeys(config *configFlag) (*projectKeys, error) {
	project, err := config.openProject()
	if err != nil {
		return nil, err
	}
	keyFile, err := atomicfile.ReadIfExists(config.inFolder(keys.KeyFile))
	if err != nil {
		return nil, err
	}
	hasKeyFile := keyFile != nil
	if project.Key == "" && project.State == nil {
		// A server that is started with no key makes one in its data folder.
		dataFolder := cmp.Or(os.Getenv("PLACARD_DATA"), config.inFolder(keys.DataFolder))
		keyFile, err = atomicfile.ReadIfExists(filepath.Join(dataFolder, keys.ServerKeyFile))
		if err != nil {
			return nil, err
		}
	}
	state, secret, err := keys.Load(project.State, cmp.Or(string(keyFile), os.Getenv(keys.KeyEnvName)), time.Now())
	if err != nil {
		return nil, err
	}
	if state == nil {
		return nil, fmt.Errorf("this site has no key; run placard init %s, "+
			"or if placard serve made one, set PLACARD_DATA to its --data", project.Domain())
	}
	return &projectKeys{domain: project.Domain(), state: state, secret: secret, hasKeyFile: hasKeyFile}, nil
}

// A keyReport is one key, as placard key list prints it.
type keyReport struct {
	Name       string    `json:"name"`
	KeyID      string    `json:"kid"`
	Role       keys.Role `json:"role"`
	Since      time.Time `json:"since"`
	Thumbprint string    `json:"thumbprint"`
	Private    bool      `json:"private"`
}

func (a *app) listKeys(config *configFlag, asJSON bool) error {
	project, err := readProjectKeys(config)
	if err != nil {
		return err
	}
	var reports []keyReport
	for _, key := range project.state.Keys {
		thumbprint, _ := jws.Thumbprint(key.Public())
		reports = append(reports, keyReport{
			Name:       key.Name,
			KeyID:      key.ID(project.domain),
			Role:       key.Role,
			Since:      key.Since,
			Thumbprint: thumbprint,
			Private:    project.secret.Private(key) != nil,
		})
	}
	if asJSON {
		return a.out.json(map[string]any{"keys": reports})
	}
	for _, key := range reports {
		held := "public part only"
		if key.Private {
			held = "private part here"
		}
		since := key.Since.Format(time.DateOnly)
		a.out.line("%s  %-8s  since %s  thumbprint %s  %s", key.Name, key.Role, since, key.Thumbprint, held)
	}
	return nil
}

func (a *app) rotateKeys(ctx context.Context, config *configFlag) error {
	locked, err := config.lockProject(ctx)
	if err != nil {
		return err
	}
	defer locked.Release()
	project, err := readProjectKeys(config)
	if err != nil {
		return err
	}
	previous := project.state.Key(keys.Active)
	secret, err := project.state.Rotate(project.secret, time.Now())
	if err != nil {
		return err
	}
	if err := locked.SaveSecret(ctx, secret); err != nil {
		return err
	}
	if err := locked.SaveState(ctx, project.state); err != nil {
		return err
	}
	a.out.line("%s is now active, and %s is next.", project.state.Key(keys.Active).Name, project.state.Key(keys.Next).Name)
	a.log.line("Back up %s again, and renew any PLACARD_KEY with placard key export. "+
		"Then build and deploy, or restart placard serve.", config.inFolder(keys.KeyFile))
	a.log.line("Signatures by the old key hold until you run: placard key retire %s", previous.Name)
	return nil
}

// retireKeys retires the previous key that has a name, or every previous key if the name is empty.
func (a *app) retireKeys(ctx context.Context, config *configFlag, name string) error {
	locked, err := config.lockProject(ctx)
	if err != nil {
		return err
	}
	defer locked.Release()
	project, err := readProjectKeys(config)
	if err != nil {
		return err
	}
	retired, err := project.state.Retire(name, time.Now())
	if err != nil {
		return err
	}
	if err := locked.SaveState(ctx, project.state); err != nil {
		return err
	}
	// A key file that lacks the active key is out of step with the state. It may hold keys that are still wanted, so it stays.
	if project.hasKeyFile && project.state.Export(project.secret) != nil {
		if err := locked.SaveSecret(ctx, project.secret.Without(retired)); err != nil {
			return err
		}
	}
	for _, key := range retired {
		a.out.line("%s is retired.", key.Name)
	}
	a.log.line("Its signatures end when you build and deploy, or restart placard serve.")
	return nil
}

func (a *app) exportKey(config *configFlag) error {
	project, err := readProjectKeys(config)
	if err != nil {
		return err
	}
	secret := project.state.Export(project.secret)
	if secret == nil {
		return fmt.Errorf("the private part of the active key, %s, is not here; run this where %s is",
			project.state.Key(keys.Active).Name, keys.KeyFile)
	}
	line, err := secret.Line()
	if err != nil {
		return err
	}
	a.out.line("%s", line)
	if a.out.isTerminal {
		a.log.line("That line can sign for %s. Keep it in your CI's secret store, as PLACARD_KEY.", project.domain)
	}
	return nil
}
