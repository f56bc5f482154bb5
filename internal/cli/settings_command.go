package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/placard/placard/internal/client/settings"
	"github.com/placard/placard/internal/client/userdir"
)

type settingsCommandFlags struct {
	settings settingsFlag
	asJSON   bool
	// The rest are the parts of a list's item.
	publisher, server, tool, tokenEnv, tokenHeader string
}

func (a *app) settingsCommand() *cobra.Command {
	var f settingsCommandFlags
	var help strings.Builder
	var names []string
	for _, key := range settings.Keys {
		fmt.Fprintf(&help, "\n  %-15s %s", key.Name, key.Help)
		names = append(names, key.Name)
	}
	root := &cobra.Command{
		Use:   "settings",
		Short: "Show or change your settings",
		Long:  "Show or change your settings. placard mcp and placard run read them when they start.\n" + help.String(),
		Example: "  placard settings set allowCalls true\n" +
			"  placard settings add allow --publisher example.com\n" +
			"  placard settings add deny --server urn:air:example.com:files --tool 'delete_*'\n" +
			"  placard settings add tokens https://mcp.example.com --token-env EXAMPLE_KEY\n" +
			"  placard settings remove registries https://registry.example.com",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.showSettings(&f) },
	}
	f.settings.addTo(root)
	type body = func(*cobra.Command, *settingsCommandFlags, []string) error
	add := func(use, short string, args cobra.PositionalArgs, run body) *pflag.FlagSet {
		cmd := &cobra.Command{
			Use: use, Short: short, ValidArgs: names,
			Args: func(cmd *cobra.Command, given []string) error {
				if args(cmd, given) != nil {
					return fmt.Errorf("write it as: placard settings %s; placard settings --help has examples", use)
				}
				return nil
			},
			RunE: func(cmd *cobra.Command, args []string) error { return run(cmd, &f, args) },
		}
		f.settings.addTo(cmd)
		root.AddCommand(cmd)
		return cmd.Flags()
	}
	show := func(*cobra.Command, *settingsCommandFlags, []string) error { return a.showSettings(&f) }
	for _, flags := range []*pflag.FlagSet{
		root.Flags(),
		add("show", "Show every setting", cobra.NoArgs, show),
		add("get KEY", "Show one setting", cobra.ExactArgs(1), a.getSetting),
	} {
		flags.BoolVar(&f.asJSON, "json", false, "print one JSON value")
	}
	add("set KEY VALUE", "Change a setting", cobra.ExactArgs(2), a.setSetting)
	add("unset KEY", "Give a setting its default, or empty a list", cobra.ExactArgs(1), a.unsetSetting)
	for _, flags := range []*pflag.FlagSet{
		add("add KEY [VALUE]", "Add an item to a list, such as a rule", cobra.RangeArgs(1, 2), a.changeList),
		add("remove KEY [VALUE]", "Remove an item from a list", cobra.RangeArgs(1, 2), a.changeList),
	} {
		flags.StringVar(&f.publisher, "publisher", "", "a rule's publisher: a `DOMAIN`, or REGISTRY:NAMESPACE")
		flags.StringVar(&f.server, "server", "", "a rule's `SERVER`: an identifier, mcp:NAME, a URL, or a command's name")
		flags.StringVar(&f.tool, "tool", "", "a rule's `TOOL`, in which * stands for any text")
		flags.StringVar(&f.tokenEnv, "token-env", "", "the environment `VARIABLE` that holds the key of an origin or a registry")
		flags.StringVar(&f.tokenHeader, "token-header", "", "the `HEADER` for an origin's key, if not Authorization")
	}
	return root
}

func (a *app) showSettings(f *settingsCommandFlags) error {
	current, err := f.settings.read()
	if err != nil {
		return err
	}
	if f.asJSON {
		return a.out.json(current)
	}
	a.log.line("In %s:", current.File)
	for _, key := range settings.Keys {
		lines := settingLines(key, current)
		if lines == nil {
			lines = []string{"(not set)"}
		}
		for _, line := range lines {
			a.out.line("%-15s %s", key.Name, line)
		}
	}
	return nil
}

// settingLines returns a value, or each item of a list, as it would be typed.
func settingLines(key settings.Key, current *settings.Settings) (lines []string) {
	if key.Items != nil {
		for _, item := range key.Items(current) {
			lines = append(lines, item.Subject+item.Details)
		}
	} else if value := fmt.Sprint(key.Value(current)); value != "" {
		lines = append(lines, value)
	}
	return lines
}

func (a *app) getSetting(_ *cobra.Command, f *settingsCommandFlags, args []string) error {
	key, err := settings.KeyNamed(args[0])
	if err != nil {
		return err
	}
	current, err := f.settings.read()
	if err != nil {
		return err
	}
	if f.asJSON {
		return a.out.json(key.Value(current))
	}
	for _, line := range settingLines(key, current) {
		a.out.line("%s", line)
	}
	return nil
}

func (a *app) setSetting(cmd *cobra.Command, f *settingsCommandFlags, args []string) error {
	key, err := settings.KeyNamed(args[0])
	if err != nil {
		return err
	}
	if key.Items != nil {
		return fmt.Errorf("%s is a list; use placard settings add %[1]s", key.Name)
	}
	value := args[1]
	if key.Name == "lock" {
		if value, err = pathForSettings(value); err != nil {
			return err
		}
	}
	return a.changeSettings(f, func(file string) error { return settings.Set(cmd.Context(), file, key, value) })
}

// pathForSettings returns a typed path in a form that means the same from any folder.
func pathForSettings(typed string) (string, error) {
	if typed == "" || strings.HasPrefix(typed, "~/") {
		return typed, nil
	}
	return filepath.Abs(typed)
}

func (a *app) unsetSetting(cmd *cobra.Command, f *settingsCommandFlags, args []string) error {
	return a.changeSettings(f, func(file string) error {
		wasSet, err := settings.Unset(cmd.Context(), file, args[0])
		if err == nil && !wasSet {
			_, err = settings.KeyNamed(args[0])
		}
		return err
	})
}

// changeSettings makes a change to the user's file, which need not exist yet.
func (a *app) changeSettings(f *settingsCommandFlags, change func(file string) error) error {
	file := f.settings.file
	if file == "" {
		var err error
		if file, err = userdir.Path("settings.yaml"); err != nil {
			return errors.Join(err, errors.New("name a file with --settings"))
		}
	}
	if err := change(file); err != nil {
		return err
	}
	a.log.line("Saved in %s. Restart any client that runs placard mcp or placard run.", file)
	return nil
}
