package ardclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

const (
	searchPath     = "/search"
	toolSearchPath = "/tools/search"
	// maxResultSize bounds the bytes of one result: an entry, and what the registry adds to it.
	maxResultSize = 2 * limit.Listing
	maxScore      = 100
)

// ErrRefused reports that a registry understood a request, and would not answer it.
var ErrRefused = errors.New("it refused the request")

// ErrNoSearchRoute is matched by the error about an answer that no ARD registry would give. The host may have another API.
var ErrNoSearchRoute = errors.New("it has no search route")

// noSearchRoute has the text of its cause, and matches [ErrNoSearchRoute].
type noSearchRoute struct{ error }

func (noSearchRoute) Is(target error) bool { return target == ErrNoSearchRoute }

// A Page is one page of another registry's results. None of it has been verified.
type Page struct {
	// Results each have an identifier.
	Results []ijson.Object
	// Token asks for the next page. It is empty on the last one.
	Token string
	// Base is the URL of the API that answered.
	Base string
	// IsWordsOnly reports that the registry's model failed, and it ranked by words.
	IsWordsOnly bool
}

// Search returns one page of results.
func (c *Client) Search(ctx context.Context, search ard.SearchRequest) (*Page, error) {
	return c.post(ctx, searchPath, search)
}

// SearchTools returns one page of single tools. ARD does not define that route, so only Placard's registries have it.
func (c *Client) SearchTools(ctx context.Context, search ard.SearchRequest) (*Page, error) {
	return c.post(ctx, toolSearchPath, search)
}

func (c *Client) post(ctx context.Context, path string, search ard.SearchRequest) (*Page, error) {
	token, err := c.token()
	if err != nil {
		return nil, err
	}
	base, err := c.Base(ctx)
	if err != nil {
		return nil, err
	}
	request, err := newSearchRequest(ctx, base+path, search)
	if err != nil {
		return nil, err
	}
	response, body, err := c.exchange(request, token) //nolint:bodyclose // exchange has closed it.
	if err != nil {
		return nil, err
	}
	isAbsent := response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusMethodNotAllowed
	if path == toolSearchPath && isAbsent {
		return nil, noSearchRoute{errors.New("it has no search for single tools; search it for servers instead")}
	}
	page, err := parsePage(response, body)
	if err != nil {
		// The API may have moved, or the catalog may have been missing for a moment, so look again next time.
		if !errors.Is(err, ErrRefused) && !c.hasFixedBase {
			c.base.Store(nil)
		}
		return nil, err
	}
	page.Base = base
	page.IsWordsOnly = response.Header.Get(ard.RankingHeader) == ard.RankingByWords
	return page, nil
}

func newSearchRequest(ctx context.Context, address string, search ard.SearchRequest) (*http.Request, error) {
	body, err := json.Marshal(search, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	return request, nil
}

// exchange sends a request with the token, if there is one, and returns the response with its whole body.
func (c *Client) exchange(request *http.Request, token string) (*http.Response, []byte, error) {
	request.Header.Set("Accept", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.client.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := readRedacted(response.Body, token)
	return response, body, err
}

// readRedacted reads a body within the size limit, and hides the token in case the registry echoes it.
func readRedacted(body io.Reader, token string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, limit.Catalog+1))
	if err != nil {
		return nil, fmt.Errorf("its answer was cut short: %w", err)
	}
	if len(data) > limit.Catalog {
		return nil, fetch.TooLarge(limit.Catalog)
	}
	if token != "" {
		data = bytes.ReplaceAll(data, []byte(token), []byte("[hidden]"))
	}
	return data, nil
}

// parsePage reads the response to a search. It skips the results that are unusable or past the size of a page.
func parsePage(response *http.Response, body []byte) (*Page, error) {
	value, err := ijson.Parse(ijson.ToUTF8(body))
	answer := value.Object()
	if response.StatusCode != http.StatusOK {
		return nil, statusError(response, answer)
	}
	if err != nil || !answer.Get("results").IsArray() {
		return nil, noSearchRoute{errors.New(`its answer is not JSON with "results", so it may be no ARD registry`)}
	}
	page := &Page{Token: cmp.Or(answer.Text("pageToken"), answer.Text("nextPageToken"))}
	for _, item := range answer.Get("results").Items() {
		if len(page.Results) == limit.PageSize {
			break
		}
		result := item.Object()
		identifier := result.Text("identifier")
		if identifier != "" && len(identifier) <= limit.Identifier && len(item) <= maxResultSize {
			page.Results = append(page.Results, result)
		}
	}
	return page, nil
}

// statusError explains a status other than 200. answer is the body, if that is a JSON object.
func statusError(response *http.Response, answer ijson.Object) error {
	status := response.StatusCode
	message := cmp.Or(answer.Text("message"), answer.Text("detail"), http.StatusText(status))
	summary := fmt.Sprintf("%d %.300s", status, message)
	switch {
	case status == http.StatusBadRequest || status == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w: %s", ErrRefused, summary)
	case status == http.StatusUnauthorized:
		return fmt.Errorf("it wants a key (%s); name the variable that holds one", summary)
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		const format = "%s is no search route (%s); name the registry's API, such as https://registry.example.com/api/v1"
		return noSearchRoute{fmt.Errorf(format, response.Request.URL, summary)}
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		location := response.Header.Get("Location")
		return noSearchRoute{fmt.Errorf("it redirects to %.200q; name that address if you trust it", location)}
	case status == http.StatusForbidden || status == http.StatusNotImplemented:
		// Gateways and file servers answer so to a route or a method that they do not have.
		return noSearchRoute{fmt.Errorf("it answered %s", summary)}
	}
	return fmt.Errorf("it answered %s", summary)
}

// ScoreOf returns a result's score as a whole number from 0 to 100.
func ScoreOf(result ijson.Object) int {
	score, _ := strconv.ParseFloat(string(result.Get("score")), 64) // What is no number counts as 0.
	return int(min(max(score, 0), maxScore))
}

// token returns the bearer token to send, or "".
func (c *Client) token() (string, error) {
	if c.Token != "" {
		return c.Token, nil
	}
	return config.TokenFromEnv(c.tokenEnv)
}
