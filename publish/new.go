package publish

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/publisher/build"
)

// New returns the project for a site that is described in Go. Give it a Key or a Signer before you build
// it: unlike [Open], it reads nothing from the environment. The error has a line for each mistake.
func New(c Config) (*Project, error) {
	// The config is written as a placard.yaml and read back, so that one set of rules checks both.
	w := &yamlWriter{files: fstest.MapFS{}, skills: map[string]fs.FS{}}
	if err := w.writeSite(c); err != nil {
		return nil, err
	}
	site, err := config.ParseGenerated(w.nameLine, []byte(w.text.String()))
	if err != nil {
		return nil, err
	}
	return &Project{opened: build.NewProject(site, w.locate), isFromGo: true}, nil
}

// A yamlWriter turns a [Config] into a placard.yaml, and holds the files which that names.
type yamlWriter struct {
	text strings.Builder
	// lines counts those in text. firstLines has the line on which each top-level resource starts.
	lines      int
	firstLines []int
	files      fstest.MapFS
	skills     map[string]fs.FS
}

// A mapping is a YAML mapping.
type mapping map[string]any

// setTexts adds the values that are not empty.
func (m mapping) setTexts(values map[string]string) {
	for key, value := range values {
		if value != "" {
			m[key] = value
		}
	}
}

func (w *yamlWriter) writeSite(c Config) error {
	site := mapping{"domain": c.Domain}
	site.setTexts(map[string]string{
		"name": c.Name, "documentationUrl": c.DocumentationURL, "logoUrl": c.LogoURL, "specVersion": c.SpecVersion,
	})
	const day = 24 * time.Hour
	switch {
	case c.Lifetime < 0 || c.Lifetime%time.Hour != 0:
		return fmt.Errorf("Config.Lifetime is %v; make it a whole number of hours", c.Lifetime)
	case c.Lifetime%day != 0:
		site["expires"] = fmt.Sprintf("%dh", c.Lifetime/time.Hour)
	case c.Lifetime > 0:
		site["expires"] = fmt.Sprintf("%dd", c.Lifetime/day)
	}
	if err := w.write(site); err != nil {
		return err
	}

	w.text.WriteString("resources:\n")
	w.lines++
	for i, resource := range c.Resources {
		w.firstLines = append(w.firstLines, w.lines+1)
		if err := w.write([]mapping{w.resource(resource)}); err != nil {
			return fmt.Errorf("Config.Resources[%d]: %w", i, err)
		}
	}
	return nil
}

func (w *yamlWriter) write(value any) error {
	text, err := yaml.Marshal(value)
	w.text.Write(text)
	w.lines += strings.Count(string(text), "\n")
	return err
}

// resource returns the mapping for a resource, and keeps its files.
func (w *yamlWriter) resource(r Resource) mapping {
	m := mapping{}
	m.setTexts(map[string]string{
		"name": r.Name, "identifier": r.Identifier, "title": r.Title, "description": r.Description,
		"version": r.Version, "url": r.URL, "type": r.Type,
	})
	for key, list := range map[string][]string{"tags": r.Tags, "capabilities": r.Capabilities, "queries": r.Queries} {
		if len(list) > 0 {
			m[key] = list
		}
	}
	for key, values := range map[string]map[string]any{"metadata": r.Metadata, "extensions": r.Extensions} {
		if len(values) > 0 {
			m[key] = jsonValue{values}
		}
	}
	if r.Inline {
		m["inline"] = true
	}
	if r.Private {
		m["private"] = true
	}
	w.addArtifact(m, r)
	return m
}

// addArtifact sets a key for each artifact that the resource has. More than one is an error when the text is read.
func (w *yamlWriter) addArtifact(m mapping, r Resource) {
	if r.MCP != nil {
		m["mcp"] = w.server(r.MCP)
	}
	if r.AgentCard != nil {
		m["a2a"] = w.addFile("agent-card.json", r.AgentCard)
	}
	if r.Content != nil {
		m["file"] = w.addFile(cmp.Or(r.FileName, "content"), r.Content)
	}
	if r.Skill != nil {
		name := fmt.Sprint("Skill", len(w.skills))
		w.skills[name] = r.Skill
		m["skill"] = name
	}
	if r.Resources != nil {
		nested := make([]mapping, len(r.Resources))
		for i, resource := range r.Resources {
			nested[i] = w.resource(resource)
		}
		m["resources"] = nested
	}
}

// server returns the mapping for an MCP server, and keeps its file.
func (w *yamlWriter) server(s *MCPServer) mapping {
	m := mapping{}
	m.setTexts(map[string]string{"url": s.URL, "sse": s.SSE, "auth": s.Auth, "name": s.Name})
	if len(s.Packages) > 0 {
		m["packages"] = jsonValue{s.Packages}
	}
	if len(s.Headers) > 0 {
		m["headers"] = s.Headers
	}
	if s.Definitions != nil {
		m["definitions"] = w.addFile("definitions.json", s.Definitions)
	}
	if s.LinkEndpoint {
		m["link"] = "endpoint"
	}
	return m
}

// addFile keeps a copy of content, in a folder of its own, and returns its path.
func (w *yamlWriter) addFile(name string, content []byte) string {
	filePath := fmt.Sprint(len(w.files), "/", path.Base(name))
	w.files[filePath] = &fstest.MapFile{Data: slices.Clone(content)}
	return filePath
}

// locate finds a file or a folder that the text names.
func (w *yamlWriter) locate(name string) (fs.FS, string) {
	if skill, ok := w.skills[name]; ok {
		return skill, "."
	}
	return w.files, name
}

// nameLine says which part of the config a line of the text came from.
func (w *yamlWriter) nameLine(line int) string {
	begun, _ := slices.BinarySearch(w.firstLines, line+1)
	if begun == 0 {
		return "Config"
	}
	return fmt.Sprintf("Config.Resources[%d]", begun-1)
}
