package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpWidth is the column at which the descriptions of flags are wrapped.
const helpWidth = 100

// addSection adds commands that the help lists together, under a title.
func addSection(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// A flagSection is some flags that are shown together, under a title.
type flagSection struct {
	title string
	flags *pflag.FlagSet
}

// sharedFlagSections returns the sets of flags that many commands have, and that few runs need.
func sharedFlagSections() []flagSection {
	section := func(title string, addTo func(*cobra.Command)) flagSection {
		cmd := new(cobra.Command)
		addTo(cmd)
		return flagSection{title: title, flags: cmd.Flags()}
	}
	return []flagSection{
		section("Flags for signing in", new(oauthFlags).addTo),
		section("Flags for a private site", new(siteTokenFlags).addTo),
		section("Flags for fetching", new(fetchFlags).addTo),
	}
}

// splitFlags returns the flags that are a command's own, and the shared ones that it has.
func splitFlags(cmd *cobra.Command) (own *pflag.FlagSet, shared []flagSection) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	all.AddFlagSet(cmd.LocalFlags())
	all.AddFlagSet(cmd.InheritedFlags())
	isShared := map[string]bool{}
	for _, section := range sharedFlagSections() {
		present := pflag.NewFlagSet("", pflag.ContinueOnError)
		section.flags.VisitAll(func(model *pflag.Flag) {
			// A flag that a command describes in other words is its own.
			if flag := all.Lookup(model.Name); flag != nil && flag.Usage == model.Usage && flag.DefValue == model.DefValue {
				present.AddFlag(flag)
				isShared[flag.Name] = true
			}
		})
		if present.HasFlags() {
			shared = append(shared, flagSection{title: section.title, flags: present})
		}
	}
	own = pflag.NewFlagSet("", pflag.ContinueOnError)
	all.VisitAll(func(flag *pflag.Flag) {
		if !isShared[flag.Name] && flag.Name != "help" {
			own.AddFlag(flag)
		}
	})
	return own, shared
}

// A commandSection is some commands that are listed together, under a title.
type commandSection struct {
	title    string
	commands []*cobra.Command
}

// commandSections returns the subcommands of a command, by section.
func commandSections(cmd *cobra.Command) (sections []commandSection) {
	groups := cmd.Groups()
	if len(groups) == 0 {
		groups = []*cobra.Group{{Title: "Commands"}}
	}
	for _, group := range groups {
		section := commandSection{title: group.Title}
		for _, subcommand := range cmd.Commands() {
			if subcommand.GroupID == group.ID && subcommand.IsAvailableCommand() {
				section.commands = append(section.commands, subcommand)
			}
		}
		if section.commands != nil {
			sections = append(sections, section)
		}
	}
	return sections
}

// usageLine returns the form of a command line.
func usageLine(cmd *cobra.Command) string {
	if cmd.HasAvailableSubCommands() {
		return cmd.CommandPath() + " COMMAND"
	}
	return strings.TrimSuffix(cmd.UseLine(), " [flags]")
}

// printUsage prints the part of a command's help that follows its description.
func printUsage(cmd *cobra.Command) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Usage:\n  %s\n", usageLine(cmd))
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	for _, section := range commandSections(cmd) {
		fmt.Fprintf(&text, "\n%s:\n", section.title)
		for _, subcommand := range section.commands {
			fmt.Fprintf(&text, "  %-*s  %s\n", subcommand.NamePadding(), subcommand.Name(), subcommand.Short)
		}
	}
	own, shared := splitFlags(cmd)
	for _, section := range append([]flagSection{{title: "Flags", flags: own}}, shared...) {
		if section.flags.HasAvailableFlags() {
			fmt.Fprintf(&text, "\n%s:\n%s", section.title, section.flags.FlagUsagesWrapped(helpWidth))
		}
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "\n%s --help describes one command.\n", usageLine(cmd))
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text.String())
	return err
}
