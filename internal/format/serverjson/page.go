package serverjson

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ErrNotAList reports an answer that is no page of an MCP registry.
var ErrNotAList = errors.New(`its answer is not JSON with "servers", so it may be no MCP registry`)

// A Page is one page of a registry's list.
type Page struct {
	Records []*Record
	// Skipped says why each of the page's other items could not be read.
	Skipped []error
	// Next is the cursor of the next page. It is empty on the last one.
	Next string
}

// ParsePage reads a page. A bad record costs only itself.
func ParsePage(data []byte) (*Page, error) {
	var list struct {
		Servers  *[]jsontext.Value `json:"servers"`
		Metadata struct {
			NextCursor string `json:"nextCursor"`
		} `json:"metadata"`
	}
	// Each record is checked strictly by itself, so these faults are let through here.
	err := json.Unmarshal(data, &list, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil || list.Servers == nil {
		return nil, ErrNotAList
	}
	page := &Page{Next: list.Metadata.NextCursor}
	for i, item := range *list.Servers {
		record, err := ParseRecord(item)
		if err != nil {
			page.Skipped = append(page.Skipped, fmt.Errorf("record %d of the page was skipped: %w", i+1, err))
			continue
		}
		page.Records = append(page.Records, record)
	}
	return page, nil
}
