package definition

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/internal/format/ijson"
)

// The marks of the lines of a diff.
const (
	Removed = "-"
	Added   = "+"
	Same    = " "
)

// A Line is one line of a diff. Its text is a server's, so escape it before display.
type Line struct{ Mark, Text string }

// Diff compares the JSON of two definitions, member by member. before is empty for a new one.
// Each value that differs is given whole, with the path that leads to it, and the order of members does not count.
func Diff(before, after string) []Line {
	old, current := leavesOf(before), leavesOf(after)
	oldValues := map[string]string{}
	for _, leaf := range old {
		oldValues[leaf.path] = leaf.json
	}
	var lines []Line
	for _, leaf := range current {
		was, existed := oldValues[leaf.path]
		delete(oldValues, leaf.path)
		switch {
		case !existed:
			lines = append(lines, marked(Added, leaf.lines())...)
		case was != leaf.json:
			lines = append(lines, diffLines(leafValue{path: leaf.path, json: was}.lines(), leaf.lines())...)
		}
	}
	for _, leaf := range old {
		if _, isGone := oldValues[leaf.path]; isGone {
			lines = append(lines, marked(Removed, leaf.lines())...)
		}
	}
	return lines
}

// A leafValue is a value that holds no others, with the path that leads to it, such as inputSchema.required[0].
type leafValue struct{ path, json string }

var plainName = regexp.MustCompile(`^[\w$-]+$`)

// leavesOf returns the leaves of a definition, in order. A text that is not JSON is one leaf, so that it is still shown.
func leavesOf(text string) (leaves []leafValue) {
	value, err := jsontext.AppendFormat(nil, []byte(text))
	if text == "" {
		return nil
	}
	if _, depthErr := ijson.Parse(value); err != nil || depthErr != nil {
		return []leafValue{{json: string(ijson.String(text))}}
	}
	var walk func(path string, value ijson.Value)
	walk = func(path string, value ijson.Value) {
		before := len(leaves)
		for _, member := range value.Object() {
			name := member.Name
			if !plainName.MatchString(name) {
				name = strconv.Quote(name)
			}
			walk(strings.TrimPrefix(path+"."+name, "."), member.Value)
		}
		for i, item := range value.Items() {
			walk(fmt.Sprintf("%s[%d]", path, i), item)
		}
		if len(leaves) == before {
			leaves = append(leaves, leafValue{path: path, json: string(canonical(value))})
		}
	}
	walk("", value)
	return leaves
}

// lines returns a leaf as a person reads it. A text of several lines has each after a bar, so none can pass for another member.
func (l leafValue) lines() []string {
	label := strings.TrimPrefix(l.path+": ", ": ")
	text := ijson.Value(l.json).Text()
	switch {
	case !ijson.Value(l.json).IsString():
		return []string{label + l.json}
	case !strings.Contains(text, "\n"):
		return []string{label + `"` + text + `"`}
	}
	lines := []string{cmp.Or(strings.TrimSpace(label), "text:")}
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, "  | "+line)
	}
	return lines
}

// diffLines marks all but the lines with which two texts both begin and end.
func diffLines(before, after []string) []Line {
	start, end := 0, 0
	for start < min(len(before), len(after)) && before[start] == after[start] {
		start++
	}
	for start+end < min(len(before), len(after)) && before[len(before)-1-end] == after[len(after)-1-end] {
		end++
	}
	return slices.Concat(marked(Same, after[:start]), marked(Removed, before[start:len(before)-end]),
		marked(Added, after[start:len(after)-end]), marked(Same, after[len(after)-end:]))
}

func marked(mark string, texts []string) []Line {
	lines := make([]Line, len(texts))
	for i, text := range texts {
		lines[i] = Line{Mark: mark, Text: text}
	}
	return lines
}
