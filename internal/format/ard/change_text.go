package ard

import (
	"cmp"
	"slices"
	"strings"
)

// Summary says in one line what changed. It quotes strangers, so escape it before display.
func (c *Change) Summary() string {
	if c.Before.isEmpty() && c.After.isEmpty() {
		return "the registry shows the details only to its operators"
	}
	switch c.Kind {
	case ChangeAdded:
		return c.After.text()
	case ChangeRemoved:
		return c.Before.text()
	case ChangeTools:
		return summarizeTools(c.Before.Tools, c.After.Tools)
	}
	return "from " + c.Before.text() + " to " + c.After.text()
}

func (s *EntryState) isEmpty() bool {
	return s.Version+s.Status+s.Live+s.ToolsDigest == "" && len(s.Endpoints)+len(s.Settings)+len(s.Keys)+len(s.Tools) == 0
}

func (s *EntryState) text() string {
	parts := slices.Concat([]string{s.Version, s.Status, s.Live}, s.Endpoints, s.Settings, s.Keys)
	return cmp.Or(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", "), "none")
}

func summarizeTools(before, after []ToolState) string {
	has := func(tools []ToolState, name string) bool {
		return slices.ContainsFunc(tools, func(tool ToolState) bool { return tool.Name == name })
	}
	var parts []string
	for _, tool := range after {
		if has(before, tool.Name) {
			parts = append(parts, tool.Name+" changed")
		} else {
			parts = append(parts, tool.Name+" added")
		}
	}
	for _, tool := range before {
		if !has(after, tool.Name) {
			parts = append(parts, tool.Name+" removed")
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "its tools changed")
}
