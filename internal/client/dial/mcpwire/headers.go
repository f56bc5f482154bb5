package mcpwire

import (
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/net/http/httpguts"

	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

const revisionHeader = "Mcp-Protocol-Version"

// nameMembers gives the member of a method's params that goes in the Mcp-Name header.
var nameMembers = map[string]string{
	methodCallTool: "name", "prompts/get": "name", "resources/read": "uri",
	"tasks/get": "taskId", "tasks/update": "taskId", "tasks/cancel": "taskId",
}

// revisionOf returns the revision that a message names, as each does from MCP 2026-07-28 on. It is "" for an older one.
func revisionOf(message ijson.Object) string {
	return message.Get("params").Object().Get("_meta").Object().Text(mcp.MetaKeyProtocolVersion)
}

// addRequestHeaders adds the headers in which MCP 2026-07-28 repeats parts of a message.
// A client on stdio sends none, so a bridge must. tool is the definition of the tool that is called, or nil.
func addRequestHeaders(header http.Header, message ijson.Object, tool ijson.Value) {
	revision := revisionOf(message)
	if revision == "" {
		return
	}
	method, params := message.Text("method"), message.Get("params").Object()
	header.Del(sessionHeader)
	header.Set(revisionHeader, headerValue(revision))
	header.Set("Mcp-Method", headerValue(method))
	if member := nameMembers[method]; member != "" {
		header.Set("Mcp-Name", headerValue(params.Text(member)))
	}
	addParameterHeaders(header, tool.Object().Get("inputSchema"), params.Get("arguments"), 0)
}

// addParameterHeaders repeats each argument that its schema marks with x-mcp-header.
func addParameterHeaders(header http.Header, schema, arguments ijson.Value, depth int) {
	values := arguments.Object()
	for _, property := range schema.Object().Get("properties").Object() {
		value := values.Get(property.Name)
		name := property.Value.Object().Text("x-mcp-header")
		switch {
		case value.IsObject() && depth < limit.Depth:
			addParameterHeaders(header, property.Value, value, depth+1)
		case !httpguts.ValidHeaderFieldName(name) || !value.IsSet() || value.IsArray() || value.IsObject():
		case value.IsString():
			header.Set("Mcp-Param-"+name, headerValue(value.Text()))
		default:
			text := string(value)
			if number, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
				text = strconv.FormatFloat(number, 'f', -1, 64)
			}
			header.Set("Mcp-Param-"+name, text)
		}
	}
}

// headerValue returns a text as it is if a header can carry it, and otherwise in the base64 form that MCP defines.
func headerValue(text string) string {
	const prefix, suffix = "=?base64?", "?="
	isUnsafe := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) || strings.TrimSpace(text) != text
	if isUnsafe || (strings.HasPrefix(text, prefix) && strings.HasSuffix(text, suffix)) {
		return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
	}
	return text
}
