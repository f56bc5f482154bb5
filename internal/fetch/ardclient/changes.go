package ardclient

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// ErrNoHistory reports that a registry has no route for changes. ARD defines none, so only Placard's registries do.
var ErrNoHistory = errors.New("it keeps no history")

// Changes returns one page of a registry's history, the latest change first. It is only that registry's word.
func (c *Client) Changes(ctx context.Context, query ard.ChangeQuery, pageToken string) (*ard.ChangePage, error) {
	token, err := c.token()
	if err != nil {
		return nil, err
	}
	base, err := c.Base(ctx)
	if err != nil {
		return nil, err
	}
	values := query.Values()
	values.Set("pageSize", strconv.Itoa(limit.PageSize))
	if pageToken != "" {
		values.Set("pageToken", pageToken)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/changes?"+values.Encode(), nil)
	if err != nil {
		return nil, err
	}
	response, body, err := c.exchange(request, token) //nolint:bodyclose // exchange has closed it.
	if err != nil {
		return nil, err
	}
	value, _ := ijson.Parse(body) // What is not JSON has no members.
	if response.StatusCode != http.StatusOK {
		if err := statusError(response, value.Object()); !errors.Is(err, ErrNoSearchRoute) {
			return nil, err
		}
	}
	page := new(ard.ChangePage)
	if response.StatusCode != http.StatusOK || !value.Object().Get("changes").IsArray() || json.Unmarshal(value, page) != nil {
		return nil, ErrNoHistory
	}
	return page, nil
}
