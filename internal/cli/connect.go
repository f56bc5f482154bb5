package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/advice"
	"github.com/placard/placard/internal/format/ijson"
)

type connectFlags struct {
	trustFlags
	agentFlags
	tool      string
	arguments string
}

// A connectReport is what placard connect prints with --json.
type connectReport struct {
	Target      string               `json:"target"`
	Preview     string               `json:"preview,omitzero"`
	Mapped      bool                 `json:"mapped,omitzero"`
	Entry       discover.Entry       `json:"entry"`
	Endpoint    string               `json:"endpoint"`
	Transport   string               `json:"transport"`
	Protocol    string               `json:"protocolVersion,omitzero"`
	Server      ijson.Value          `json:"server,omitzero"`
	Tools       ijson.Value          `json:"tools,omitzero"`
	Differences []string             `json:"differences"`
	ToolChanges []connect.ToolChange `json:"toolChanges"`
	Workarounds []string             `json:"workarounds,omitempty"`
	Result      ijson.Value          `json:"result,omitzero"`
	Error       string               `json:"error,omitzero"`
}

// A connection is a verified service, with what is needed to talk to it and the report of what it answers.
type connection struct {
	service     *connect.Service
	credentials connect.Credentials
	report      *connectReport
}

func (a *app) connectCommand() *cobra.Command {
	var f connectFlags
	cmd := &cobra.Command{
		Use:   "connect TARGET",
		Short: "Verify a service, then list its tools, call one, or message an agent",
		Long: "Verify a service, and connect only if it passes. The lock file records its keys and its\n" +
			"endpoint, so that a later change is refused until you accept it.\n\n" +
			targetHelp,
		Example: "  placard connect example.com --token-env EXAMPLE_KEY\n" +
			"  placard connect example.com --call get_tides --args '{\"port\": \"Brest\"}'\n" +
			"  placard connect example.com --message 'Take me into Brest'\n" +
			"  placard connect example.com --task TASK_ID --message 'At high water'",
		Args: oneArgument("example.com"),
		RunE: func(cmd *cobra.Command, args []string) error { return a.runConnect(cmd, &f, args[0]) },
	}
	f.trustFlags.addTo(cmd)
	f.credentials.oauth.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.tool, "call", "", "call this `TOOL`, and print its result")
	flags.StringVar(&f.arguments, "args", "{}", "the tool's arguments, as a `JSON` object")
	f.agentFlags.addTo(cmd)
	return cmd
}

// checkToolArguments returns an error unless --args is a JSON object that goes with --call.
func (f *connectFlags) checkToolArguments(cmd *cobra.Command) error {
	arguments, err := ijson.Parse([]byte(f.arguments))
	if err == nil && !arguments.IsObject() {
		err = errors.New("this is another JSON value")
	}
	if err != nil {
		return fmt.Errorf(`--args takes a JSON object, such as '{"port": "Brest"}': %w`, err)
	}
	if f.tool == "" && cmd.Flags().Changed("args") {
		return errors.New("--args needs --call TOOL")
	}
	return nil
}

// wantedKind returns the kind of service that the flags call for, or "" if either will do.
func (f *connectFlags) wantedKind() catalog.Kind {
	switch {
	case f.tool != "":
		return catalog.KindMCP
	case f.speaksToAgent():
		return catalog.KindA2A
	}
	return ""
}

func (a *app) runConnect(cmd *cobra.Command, f *connectFlags, target string) error {
	if err := errors.Join(f.checkToolArguments(cmd), f.checkAgentFlags()); err != nil {
		return err
	}
	f.onRefusal = func(refusal *connect.Refusal) { a.logRefusedCall(f, refusal) }
	service, err := a.verifyService(cmd, &f.trustFlags, target, f.wantedKind())
	if err != nil {
		return a.reportNotFound(f.asJSON, target, err)
	}
	credentials, err := a.readCredentials(&f.credentials, service.Remotes[:1])
	if err != nil {
		return err
	}
	// A server may repeat a credential in anything that it sends.
	a.out.redact = service.Redact
	a.log.redact = service.Redact

	report := &connectReport{
		Target:    target,
		Preview:   service.Report.Preview,
		Mapped:    service.Report.Mapped,
		Entry:     service.Entry,
		Endpoint:  service.Remotes[0].URL,
		Transport: service.Remotes[0].Transport,
	}
	conn := connection{service: service, credentials: credentials, report: report}
	if service.Kind == catalog.KindA2A {
		err = a.useAgent(cmd, f, conn)
	} else {
		err = a.useMCPServer(cmd.Context(), f, conn)
	}
	report.Workarounds = service.Workarounds()
	for _, workaround := range report.Workarounds {
		a.log.labelled(yellow, "worked around", ": %s", workaround)
	}
	err = withExitStatus(err)
	if !f.asJSON {
		return err
	}
	return a.printConnectReport(report, err)
}

// printConnectReport prints the report as JSON, with the error that ended the session, and returns that error.
// An error with no exit status is a mistake in usage, and gets no report.
func (a *app) printConnectReport(report *connectReport, sessionErr error) error {
	if sessionErr != nil {
		if !hasExitStatus(sessionErr) {
			return sessionErr
		}
		report.Error = advice.Explain(sessionErr)
	}
	if err := a.out.json(report); err != nil {
		return err
	}
	return sessionErr
}
