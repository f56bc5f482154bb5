// Package serversapi is the read-only API of an MCP registry, under /v0.1/servers, as VS Code and Copilot call it.
package serversapi

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/registry"
	"github.com/placard/placard/internal/server/gate"
	"github.com/placard/placard/internal/server/restapi"
)

// Prefix starts every route's path.
const Prefix = "/v0.1/"

const allowedMethods = "GET, OPTIONS"

// An API is the HTTP handler for everything under [Prefix].
type API struct {
	Registry *registry.Registry
	Gate     *gate.Gate
	// Base is the site's origin.
	Base string
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Copilot needs these on every answer, and not only on that to a preflight request.
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Access-Control-Allow-Methods", allowedMethods)
	header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
	header.Set("Allow", allowedMethods)
	if r.Method == http.MethodOptions {
		header.Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
		return
	}
	header.Set("Content-Type", "application/json")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	answer, err := a.answer(r)
	if err != nil {
		a.Gate.AddChallenge(header, err, a.Base, restapi.Prefix)
		public := api.PrepareError(header, a.Gate.Log, err)
		w.WriteHeader(public.Status)
		answer = map[string]string{"error": strings.ToValidUTF8(public.Message, "?")}
	}
	_ = json.MarshalWrite(w, answer) // It fails only if the caller has gone.
}

func (a *API) answer(r *http.Request) (any, error) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return nil, api.NewError(http.StatusMethodNotAllowed, "this registry is read-only; it lists what it crawls and mirrors")
	}
	caller, err := a.Gate.Admit(r)
	if err != nil {
		return nil, err
	}
	parameters := r.URL.Query()
	includesDeleted, err := parseIncludeDeleted(parameters)
	if err != nil {
		return nil, err
	}
	if strings.TrimSuffix(r.URL.Path, "/") == mcpregistry.ServersPath {
		return a.list(r, caller, includesDeleted)
	}
	// A name has exactly one slash, so the path can be read whether or not a client or a proxy has decoded that.
	const namespace, name, word, version = 0, 1, 2, 3
	rest, isServer := strings.CutPrefix(r.URL.Path, mcpregistry.ServersPath+"/")
	parts := strings.SplitN(rest, "/", version+1)
	if !isServer || len(parts) <= word || parts[word] != "versions" {
		return nil, api.NewError(http.StatusNotFound, "there is no such route; try %s", mcpregistry.ServersPath)
	}
	server := parts[namespace] + "/" + parts[name]
	if len(parts) == version || parts[version] == "" {
		return a.Registry.ServerVersions(r.Context(), caller, server, includesDeleted)
	}
	return a.Registry.ServerVersion(r.Context(), caller, server, parts[version], includesDeleted)
}

func (a *API) list(r *http.Request, caller account.Caller, includesDeleted bool) (*registry.ServerList, error) {
	parameters := r.URL.Query()
	query := registry.ServerQuery{
		Search: strings.TrimSpace(parameters.Get("search")), Version: parameters.Get("version"), IncludeDeleted: includesDeleted,
	}
	if !utf8.ValidString(query.Search + " " + query.Version) {
		return nil, api.Invalid("search", "and version must be UTF-8")
	}
	if text := parameters.Get("updated_since"); text != "" {
		// The plus sign of an offset arrives as a space if it was not escaped.
		since, err := time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+"))
		if err != nil {
			return nil, api.Invalid("updated_since", "must be a time such as 2026-01-31T12:00:00Z")
		}
		if parameters.Get("include_deleted") != "" && !includesDeleted {
			return nil, api.Invalid("include_deleted", "cannot be false with updated_since, which always includes deletions")
		}
		// No record is older than 1970, and the zero time would mean that there is no such condition.
		query.UpdatedSince, query.IncludeDeleted = time.UnixMicro(max(since.UnixMicro(), 0)).UTC(), true
	}
	page := api.PageRequest{Token: parameters.Get("cursor")}
	if text := parameters.Get("limit"); text != "" {
		size, _ := strconv.Atoi(text) // Anything but a number is 0, which is refused.
		page.Size = &size
	}
	return a.Registry.ListServers(r.Context(), caller, query, page)
}

func parseIncludeDeleted(parameters url.Values) (bool, error) {
	text := parameters.Get("include_deleted")
	includes, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		return false, api.Invalid("include_deleted", "must be true or false")
	}
	return includes, nil
}
