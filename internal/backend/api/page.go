package api

import (
	"encoding/base64"
	"regexp"

	"github.com/placard/placard/internal/limit"
)

// A PageRequest asks for one page of a list.
type PageRequest struct {
	Size  *int   `json:"pageSize,omitzero" jsonschema:"How many at most, up to 100."`
	Token string `json:"pageToken,omitzero" jsonschema:"The pageToken of the page before."`
}

// A Page is part of a list that is sorted by a key. Its token holds the last key,
// so a change between two requests makes no item appear twice or be skipped.
type Page[T any] struct {
	Items []T    `json:"items"`
	Token string `json:"pageToken,omitzero" jsonschema:"Asks for the next page. The last has none."`
}

// ErrPageToken refuses a token that did not come from an earlier page.
var ErrPageToken = Invalid("pageToken", "is not one that an earlier page of this list gave; start again without it")

const defaultPageSize = 50

// PageSize returns the size that the request asks for, or the default.
func (r PageRequest) PageSize() (int, error) {
	if r.Size == nil {
		return defaultPageSize, nil
	}
	if *r.Size < 1 || *r.Size > limit.PageSize {
		return 0, Invalid("pageSize", "must be from 1 to %d", limit.PageSize)
	}
	return *r.Size, nil
}

// A ListFunc returns up to maxItems items of a list, starting after the one with the given key.
// An empty key means the start of the list.
type ListFunc[T any] func(after string, maxItems int) ([]T, error)

// ReadPage returns the page of a list that a request asks for. keyOf returns the key that the list is sorted by.
func ReadPage[T any](request PageRequest, keyOf func(T) string, list ListFunc[T]) (*Page[T], error) {
	size, err := request.PageSize()
	if err != nil {
		return nil, err
	}
	after, err := decodePageToken(request.Token)
	if err != nil {
		return nil, err
	}
	// One extra item shows whether there is a next page.
	items, err := list(after, size+1)
	if err != nil {
		return nil, err
	}
	if len(items) <= size {
		return &Page[T]{Items: items}, nil
	}
	return &Page[T]{Items: items[:size], Token: encodePageToken(keyOf(items[size-1]))}, nil
}

// pageTokenPattern refuses a key with NUL or invalid UTF-8, which PostgreSQL does not take as text.
var pageTokenPattern = regexp.MustCompile(`^after ([^\x00\x{fffd}]+)$`)

func encodePageToken(lastKey string) string {
	return base64.RawURLEncoding.EncodeToString([]byte("after " + lastKey))
}

// decodePageToken returns the key in a token, or "" for an empty token.
func decodePageToken(token string) (string, error) {
	if token == "" {
		return "", nil
	}
	text, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil {
		return "", ErrPageToken
	}
	match := pageTokenPattern.FindSubmatch(text)
	if match == nil {
		return "", ErrPageToken
	}
	return string(match[1]), nil
}
