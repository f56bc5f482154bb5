package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

//go:generate go run ./generate ../../docs/commands.md

const referenceIntroduction = `<!-- Generated from the commands' help by "go generate ./internal/cli". Do not edit. -->

# Commands

This page has the same text as ` + "`placard COMMAND --help`" + `. The [reference](reference.md) has the exit
statuses, the environment variables and the JSON reports.
`

// CommandReference returns the help of every command as one Markdown page.
func CommandReference() string {
	root := new(app).rootCommand()
	var page strings.Builder
	page.WriteString(referenceIntroduction)
	sections := commandSections(root)
	for _, section := range sections {
		fmt.Fprintf(&page, "\n**%s**\n\n", section.title)
		for _, cmd := range section.commands {
			fmt.Fprintf(&page, "- [`%s`](%s): %s\n", cmd.Name(), anchorOf(cmd.CommandPath()), cmd.Short)
		}
	}
	fmt.Fprintf(&page, "\n## Targets\n\n%s\n", targetHelp)
	for _, section := range sections {
		fmt.Fprintf(&page, "\n## %s\n", section.title)
		for _, cmd := range section.commands {
			writeCommand(&page, cmd)
		}
	}
	page.WriteString("\n## Shared flags\n")
	for _, section := range sharedFlagSections() {
		fmt.Fprintf(&page, "\n### %s\n", section.title)
		writeFlags(&page, section.flags)
	}
	return page.String()
}

// writeCommand writes the section of a command, and then those of its subcommands.
func writeCommand(page *strings.Builder, cmd *cobra.Command) {
	description := strings.Replace(cmp.Or(cmd.Long, cmd.Short+"."), targetHelp, "See [Targets](#targets) for TARGET.", 1)
	// An indented line is a row of a table, which Markdown keeps only in a code block.
	if prose, table, hasTable := strings.Cut(description, "\n  "); hasTable {
		description = strings.TrimSpace(prose) + "\n\n```text\n  " + strings.TrimRight(table, "\n") + "\n```"
	}
	fmt.Fprintf(page, "\n### %s\n\n`%s`\n\n%s\n", cmd.CommandPath(), usageLine(cmd), description)
	if cmd.HasExample() {
		fmt.Fprintf(page, "\n```text\n%s\n```\n", strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n"))
	}

	all, shared := splitFlags(cmd)
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	all.VisitAll(func(flag *pflag.Flag) {
		if cmd.LocalFlags().Lookup(flag.Name) != nil {
			own.AddFlag(flag)
		}
	})
	writeFlags(page, own)
	if cmd.HasAvailablePersistentFlags() && cmd.HasAvailableSubCommands() {
		page.WriteString("\nThe commands under it take these flags too.\n")
	}
	var links []string
	for _, section := range shared {
		links = append(links, fmt.Sprintf("[%s](%s)", strings.ToLower(section.title), anchorOf(section.title)))
	}
	if links != nil {
		fmt.Fprintf(page, "\nSee also: %s.\n", strings.Join(links, ", "))
	}

	for _, section := range commandSections(cmd) {
		for _, subcommand := range section.commands {
			writeCommand(page, subcommand)
		}
	}
}

func writeFlags(page *strings.Builder, flags *pflag.FlagSet) {
	if flags.HasAvailableFlags() {
		fmt.Fprintf(page, "\n```text\n%s```\n", flags.FlagUsagesWrapped(helpWidth))
	}
}

// anchorOf returns the link to a heading that has only letters, hyphens and spaces.
func anchorOf(heading string) string {
	return "#" + strings.ReplaceAll(strings.ToLower(heading), " ", "-")
}
