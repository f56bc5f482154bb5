package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/limit"
)

// A Change sets those of a profile's fields for which it has a value that is not nil.
type Change struct {
	DisplayName     *string  `json:"displayName,omitzero"`
	Description     *string  `json:"description,omitzero"`
	Skills          *[]Skill `json:"skills,omitzero"`
	Agent           *Agent   `json:"agent,omitzero"`
	Visibility      *string  `json:"visibility,omitzero" jsonschema:"private or public. Anyone can read a public profile's cards."`
	ListToolServers *bool    `json:"listToolServers,omitzero" jsonschema:"Whether the agent card lists the tool servers."`
}

// A Skill is something that an agent can do, as its agent card lists it. Only the name is required.
type Skill struct {
	ID          string   `json:"id,omitzero"`
	Name        string   `json:"name"`
	Description string   `json:"description,omitzero"`
	Tags        []string `json:"tags,omitempty"`
	Examples    []string `json:"examples,omitempty" jsonschema:"Requests that it answers."`
}

// An Agent is the endpoint of an A2A agent that the owner runs.
type Agent struct {
	URL             string `json:"url" jsonschema:"The endpoint of the owner's own A2A agent. Empty removes it."`
	ProtocolBinding string `json:"protocolBinding,omitzero" jsonschema:"JSONRPC (the default) or HTTP+JSON."`
	ProtocolVersion string `json:"protocolVersion,omitzero" jsonschema:"1.0 (the default) or 0.3."`
}

// RemovedByNull lets a request remove the agent with "agent": null.
func (Agent) RemovedByNull() {}

// auditDetail names the fields that the change sets, in alphabetical order. It leaves out the owner's text.
func (c Change) auditDetail() string {
	var fields []string
	if c.Agent != nil {
		fields = append(fields, "agent")
	}
	if c.Description != nil {
		fields = append(fields, "description")
	}
	if c.DisplayName != nil {
		fields = append(fields, "displayName")
	}
	if c.ListToolServers != nil {
		fields = append(fields, fmt.Sprint("listToolServers=", *c.ListToolServers))
	}
	if c.Skills != nil {
		fields = append(fields, "skills")
	}
	if c.Visibility != nil {
		fields = append(fields, "visibility="+*c.Visibility)
	}
	return strings.Join(fields, " ")
}

// applyTo validates the change and makes it in p. After an error, p must not be saved.
func (c Change) applyTo(p *storedProfile) error {
	var v validator
	if c.DisplayName != nil {
		p.Title = v.checkLine("displayName", *c.DisplayName, limit.Name)
	}
	if c.Description != nil {
		p.Description = v.checkText("description", *c.Description, limit.Description)
	}
	if c.Skills != nil {
		p.Skills = v.checkSkills(*c.Skills)
	}
	if c.Agent != nil {
		p.Agent = v.checkAgent(*c.Agent)
	}
	if c.Visibility != nil {
		visibility := v.checkOneOf("visibility", *c.Visibility, VisibilityPrivate, VisibilityPublic)
		p.Public = visibility == VisibilityPublic
	}
	if c.ListToolServers != nil {
		p.ListToolServers = *c.ListToolServers
	}
	return v.err
}

// The limits on a skill's parts, in characters.
const (
	maxSkillSlugLength = 40
	maxTagLength       = 40
	maxExampleLength   = 200
)

// checkSkills validates a list of skills, and fills in each id and description that is missing.
func (v *validator) checkSkills(given []Skill) []Skill {
	if len(given) > limit.Skills {
		v.fail("skills", "has %d items, and the limit is %d", len(given), limit.Skills)
		return nil
	}
	var accepted []Skill
	for i, skill := range given {
		prefix := fmt.Sprintf("skills[%d].", i)
		skill.Name = v.checkLine(prefix+"name", skill.Name, limit.Name)
		if skill.ID == "" {
			// A later skill may state its own id, so those in given are avoided too.
			skill.ID = unusedSkillID(skill.Name, slices.Concat(accepted, given))
		}
		v.checkName(prefix+"id", skill.ID)
		if hasSkillID(accepted, skill.ID) {
			v.fail(prefix+"id", "is that of an earlier skill")
		}
		skill.Description = v.checkText(prefix+"description", cmp.Or(skill.Description, skill.Name), limit.Description)
		skill.Tags = v.checkLines(prefix+"tags", skill.Tags, maxTagLength)
		skill.Examples = v.checkLines(prefix+"examples", skill.Examples, maxExampleLength)
		accepted = append(accepted, skill)
	}
	return accepted
}

// unusedSkillID makes an id from a skill's name, and adds a number if one of the others has that id.
func unusedSkillID(name string, others []Skill) string {
	base := cmp.Or(slugify(name, maxSkillSlugLength), "skill")
	id := base
	for n := 2; hasSkillID(others, id); n++ {
		id = fmt.Sprintf("%s-%d", base, n)
	}
	return id
}

// HasIDFromName reports whether the skill's id was made from its name, and so would go on showing a name that is changed.
func (s Skill) HasIDFromName() bool {
	rest, hasBase := strings.CutPrefix(s.ID, unusedSkillID(s.Name, nil))
	return hasBase && strings.Trim(rest, "-0123456789") == ""
}

func hasSkillID(skills []Skill, id string) bool {
	return slices.ContainsFunc(skills, func(skill Skill) bool { return skill.ID == id })
}

// checkAgent validates an agent, and fills in its defaults. It returns nil for the zero value, which removes the agent.
func (v *validator) checkAgent(agent Agent) *Agent {
	if agent == (Agent{}) {
		return nil
	}
	binding := cmp.Or(agent.ProtocolBinding, catalog.TransportJSONRPC)
	version := cmp.Or(agent.ProtocolVersion, "1.0")
	agent.URL = v.checkPublicURL("agent.url", agent.URL, refuseFragment)
	agent.ProtocolBinding = v.checkOneOf("agent.protocolBinding", binding, catalog.TransportJSONRPC, catalog.TransportREST)
	agent.ProtocolVersion = v.checkOneOf("agent.protocolVersion", version, "1.0", "0.3")
	return &agent
}
