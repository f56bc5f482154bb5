package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/calllog"
	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/ijson"
)

// useMCPServer opens a session, and calls the tool that --call names. Without --call, it lists the tools.
func (a *app) useMCPServer(ctx context.Context, f *connectFlags, conn connection) (err error) {
	if f.tool != "" {
		defer func() { a.logCall(f, conn, err) }()
	}
	session, err := conn.service.MCP(ctx, conn.credentials)
	if err != nil {
		return err
	}
	defer func() { _ = session.Close() }()

	report := conn.report
	report.addSession(session)
	server := report.Endpoint
	if pkg := conn.service.Package; pkg != nil {
		server = pkg.Identifier
	}
	a.log.line("Connected to %s (%s, MCP %s): %s.",
		clip(server, maxAddressLength), report.Transport, report.Protocol, plural(len(session.Tools), "tool", "tools"))
	a.warn(session.Differences...)
	a.printToolChanges(session)

	if f.tool == "" {
		if !f.asJSON {
			a.printTools(session.Tools)
		}
		return session.Withheld()
	}
	result, err := session.CallJSON(ctx, f.tool, json.RawMessage(f.arguments))
	if err != nil {
		return err
	}
	report.Result = ijson.Value(result)
	if !f.asJSON {
		a.printToolResult(report.Result.Object())
	}
	if string(report.Result.Object().Get("isError")) == "true" {
		return exitErrorf(exitFailed, "%s reported an error", f.tool)
	}
	return nil
}

// logCall logs the call that --call asked for.
func (a *app) logCall(f *connectFlags, conn connection, err error) {
	calls := openCallLog("connect", func(text string) { a.warn(text) })
	defer calls.Close()
	isToolsOwnError := err != nil && conn.report.Result.IsSet()
	calls.Service(conn.service, "").Add(calllog.KindTool, f.tool, calllog.OutcomeOf(err, isToolsOwnError))
}

// logRefusedCall logs a --call, if there is one, to a service that did not pass.
func (a *app) logRefusedCall(f *connectFlags, refusal *connect.Refusal) {
	if f.tool == "" {
		return
	}
	calls := openCallLog("connect", func(text string) { a.warn(text) })
	defer calls.Close()
	calls.Target(refusal.Entry.Identifier, refusal.Entry.Identifier).Add(calllog.KindTool, f.tool, calllog.Refused)
}

// addSession records what a server told of itself when the session began.
func (r *connectReport) addSession(session *connect.Session) {
	initialized := session.SDK().InitializeResult()
	r.Transport = session.Transport
	r.Protocol = initialized.ProtocolVersion
	r.Server = ijson.Value(session.ServerJSON)
	r.Tools = ijson.Value(session.ToolsJSON)
	r.Differences = session.Differences
	r.ToolChanges = session.ToolChanges
}

func (a *app) printTools(tools []*mcp.Tool) {
	const maxDescriptionLength = 120
	for _, tool := range tools {
		name := a.out.clip(tool.Name, maxNameLength)
		parameters := a.out.clip(describeParameters(tool), maxSummaryLength)
		description := a.out.clip(collapseSpace(tool.Description), maxDescriptionLength)
		a.out.line("%s(%s)  %s", name, parameters, description)
	}
}

// describeParameters lists the names of a tool's parameters, with a question mark after each optional one.
func describeParameters(tool *mcp.Tool) string {
	const maxParameters = 50
	schema := lenient.Encode(tool.InputSchema).Object()
	required := schema.Get("required").Texts()
	properties := schema.Get("properties").Object()
	var names []string
	for _, property := range properties[:min(len(properties), maxParameters)] {
		name := property.Name
		if !slices.Contains(required, name) {
			name += "?"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

var toolChangeMarks = map[string]string{"added": "+", "removed": "-", "changed": "~"}

// printToolChanges prints how a server's tools differ from those that the lock file recorded.
func (a *app) printToolChanges(session *connect.Session) {
	if len(session.ToolChanges) == 0 {
		return
	}
	a.log.labelled(yellow, "The tools have changed", " since the lock file recorded them:")
	for _, change := range session.ToolChanges {
		a.log.line("  %s %s  %s %s",
			toolChangeMarks[change.Change], clip(change.Tool, maxNameLength), change.Change, strings.Join(change.Parts, ", "))
		i := slices.IndexFunc(session.Tools, func(tool *mcp.Tool) bool { return tool.Name == change.Tool })
		if i >= 0 && slices.Contains(change.Parts, "description") {
			a.log.line("      was: %s", change.Before)
			a.log.line("      now: %s", a.log.clip(session.Tools[i].Description, maxContentLength))
		}
	}
}

// printToolResult prints a result's text. If it has no content, it prints the structured content, or else what it does have.
func (a *app) printToolResult(result ijson.Object) {
	hasContent := false
	for _, item := range result.Get("content").Items() {
		hasContent = true
		if content := item.Object(); content.Text("type") == "text" {
			a.out.answer(content.Text("text"))
		} else {
			a.out.line("[%s content; --json has it]", a.out.clip(cmp.Or(content.Text("type"), "other"), maxNameLength))
		}
	}
	unknown := result.Without("content", "structuredContent", "isError", "_meta", "resultType")
	switch structured := result.Get("structuredContent"); {
	case hasContent:
	case structured.IsSet():
		a.out.line("%s", structured)
	case len(unknown) > 0:
		a.out.line("%s", unknown.Value())
	}
}
