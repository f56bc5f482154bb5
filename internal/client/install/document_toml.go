package install

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlSyntax is that of Codex's config.toml.
type tomlSyntax struct{}

// A statement is a table's header, or a key with its value. Its numbers are offsets in the file.
type statement struct {
	// path is the whole key, from the top of the file.
	path     []string
	isHeader bool
	// lastKey is where the last part of the key starts, value where the value does, and end where the statement ends.
	lineStart, lastKey, value, end int
	// itemEnds has the end of each string in an array.
	itemEnds []int
}

func (s statement) isWithin(path []string) bool {
	return len(s.path) >= len(path) && slices.Equal(s.path[:len(path)], path)
}

// parseStatements returns the statements of a file that is valid TOML.
func parseStatements(content string) (statements []statement) {
	endOf := func(node *unstable.Node) int { return int(node.Raw.Offset + node.Raw.Length) }
	var parser unstable.Parser
	var header []string
	for parser.Reset([]byte(content)); parser.NextExpression(); {
		node := parser.Expression()
		s := statement{isHeader: node.Kind != unstable.KeyValue}
		if !s.isHeader {
			s.path = slices.Clone(header)
		}
		for keys := node.Key(); keys.Next(); {
			s.path = append(s.path, string(keys.Node().Data))
			s.lastKey, s.end = int(keys.Node().Raw.Offset), endOf(keys.Node())
		}
		s.lineStart = strings.LastIndexByte(content[:s.lastKey], '\n') + 1
		if s.isHeader {
			header = s.path
			s.end = len(content) - len(strings.TrimLeft(content[s.end:], " \t]"))
		} else {
			s.value, s.end = len(content)-len(strings.TrimLeft(content[s.end:], " \t=")), endOf(node)
			for items := node.Value().Children(); items.Next(); {
				s.itemEnds = append(s.itemEnds, endOf(items.Node()))
			}
		}
		statements = append(statements, s)
	}
	return statements
}

func (tomlSyntax) servers(content string) ([]Server, error) {
	top, err := parseTOML(content)
	if err != nil {
		return nil, err
	}
	statements := parseStatements(content)
	tables, _ := top[serversTable].(table)
	var servers []Server
	for _, name := range orderedKeys(tables) {
		server := Server{Name: name, path: []string{serversTable, name}}
		if i := slices.IndexFunc(statements, func(s statement) bool { return s.isWithin(server.path) }); i >= 0 {
			server.offset = statements[i].lineStart
		}
		if server.members, _ = tables[name].(table); server.members != nil {
			servers = append(servers, server)
		}
	}
	slices.SortStableFunc(servers, func(a, b Server) int { return a.offset - b.offset })
	return servers, nil
}

func (t tomlSyntax) set(content string, path []string, old, value any) (_ string, err error) {
	statements := parseStatements(content)
	if value == nil {
		return removeStatements(content, statements, path), nil
	}
	if i := slices.IndexFunc(statements, func(s statement) bool { return !s.isHeader && slices.Equal(s.path, path) }); i >= 0 {
		return replaceValue(content, statements[i], old, value), nil
	}
	oldTable, wasTable := old.(table)
	newTable, isTable := value.(table)
	if !wasTable || !isTable {
		return addStatement(content, statements, path, value)
	}
	for _, key := range changedKeys(oldTable, newTable) {
		if content, err = t.set(content, append(slices.Clone(path), key), oldTable[key], newTable[key]); err != nil {
			return "", err
		}
	}
	return content, nil
}

// restOfLine returns the text from an offset to the end of its line, with the line break.
func restOfLine(content string, offset int) string {
	if length := strings.IndexByte(content[offset:], '\n'); length >= 0 {
		return content[offset : offset+length+1]
	}
	return content[offset:]
}

// removeStatements removes all that is at or below a path, and keeps the comments after it.
func removeStatements(content string, statements []statement, path []string) string {
	for _, s := range slices.Backward(statements) {
		if !s.isWithin(path) {
			continue
		}
		rest := restOfLine(content, s.end)
		comment := ""
		if i := strings.IndexByte(rest, '#'); i >= 0 {
			comment = rest[i:]
		}
		content = content[:s.lineStart] + comment + content[s.end+len(rest):]
	}
	return content
}

var commaAfterItem = regexp.MustCompile(`^\s*, ?`)

func replaceValue(content string, s statement, old, value any) string {
	added, dropped, keepsEnd := prefixChange(old, value)
	switch {
	case keepsEnd && dropped > 0:
		end := s.itemEnds[dropped-1]
		return content[:s.value+1] + commaAfterItem.ReplaceAllString(content[end:], "")
	case keepsEnd:
		start, rest := strings.TrimSuffix(tomlOnOneLine(added), "]")+",", content[s.value+1:]
		if !strings.ContainsAny(rest[:1], " \r\n") {
			start += " "
		}
		return content[:s.value] + start + rest
	}
	return content[:s.value] + tomlOnOneLine(value) + content[s.end:]
}

// addStatement adds a key after the last one of its table, or else after the table's header.
func addStatement(content string, statements []statement, path []string, value any) (string, error) {
	parent := path[:len(path)-1]
	for _, s := range slices.Backward(statements) {
		isSibling := !s.isHeader && len(s.path) == len(path) && s.isWithin(parent)
		if !isSibling && (!s.isHeader || !slices.Equal(s.path, parent)) {
			continue
		}
		line := tomlKey(path[len(path)-1]) + " = " + tomlOnOneLine(value)
		if isSibling {
			line = content[s.lineStart:s.lastKey] + line // This is its indentation, and the start of a dotted key.
		}
		end := s.end + len(strings.TrimRight(restOfLine(content, s.end), "\r\n"))
		return content[:end] + lineBreak(content) + line + content[end:], nil
	}
	return "", errUnsafeEdit
}

var bareKey = regexp.MustCompile(`^[\w-]+$`)

func tomlKey(key string) string {
	if bareKey.MatchString(key) {
		return key
	}
	return tomlOnOneLine(key)
}

func tomlOnOneLine(value any) string {
	if t, isTable := value.(table); isTable {
		var pairs []string
		for _, key := range orderedKeys(t) {
			pairs = append(pairs, tomlKey(key)+" = "+tomlOnOneLine(t[key]))
		}
		return fmt.Sprintf("{ %s }", strings.Join(pairs, ", "))
	}
	var line strings.Builder
	_ = toml.NewEncoder(&line).SetTablesInline(true).Encode(table{"k": value}) // The edited file is read again.
	return strings.TrimSpace(strings.TrimPrefix(line.String(), "k = "))
}
