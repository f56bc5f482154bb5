package web

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/placard/placard/internal/backend/api"
)

// fieldLabels has the words by which the forms know the fields that the API names.
var fieldLabels = map[string]string{
	"name":            "name",
	"displayName":     "title",
	"description":     "description",
	"content":         "content",
	"public":          "anyone may read it",
	"url":             "endpoint",
	"keepAddress":     "the endpoint holds no key",
	"type":            "transport",
	"directory":       "entry in a directory",
	"agent.url":       "address of your agent",
	"listToolServers": "list the tool servers",
	"skills":          "list of skills",
	"domain":          "domain",
	"source":          "source",
	"mcpRegistry":     "MCP registry",
	"confirm":         "text that you typed",
	"reason":          "reason",
	"owner":           "owner",
	"body":            "form",
}

// labelOf returns the words for a field. A profile has one name. Its parts have both a name and a title.
func (x *exchange) labelOf(field string) string {
	if field == "displayName" && !strings.HasSuffix(x.Path(), "/tool-server") &&
		!strings.Contains(x.Form.Get("next"), "/tool-server") {
		return "name"
	}
	return fieldLabels[field]
}

// skillFieldPattern matches the API's name for a field of a skill, or for one line of that.
var skillFieldPattern = regexp.MustCompile(`^skills\[(\d+)\]\.(\w+)(?:\[(\d+)\])?$`)

// skillField returns the API's name for a field of the skill in a row.
func skillField(row int, field string) string { return fmt.Sprintf("skills[%d].%s", row, field) }

// inFormsWords returns a problem whose message names its field as the form does, and not as the API does.
func (x *exchange) inFormsWords(problem *api.Error) *api.Error {
	label := x.labelOf(problem.Field)
	for _, filter := range searchFilters {
		if problem.Field == "query.filter."+filter.path {
			label = "filter “" + filter.title + "”"
		}
	}
	if match := skillFieldPattern.FindStringSubmatch(problem.Field); match != nil {
		row, _ := strconv.Atoi(match[1])
		label = fmt.Sprintf("%s of skill %d", match[2], row+1)
		if line, err := strconv.Atoi(match[3]); err == nil {
			label = fmt.Sprintf("text on line %d of the %s", line+1, label)
		} else if strings.HasSuffix(match[2], "s") {
			label = "list of " + label
		}
	}
	rest, namesField := strings.CutPrefix(problem.Message, problem.Field+" ")
	if label == "" || !namesField {
		return problem
	}
	reworded := *problem
	reworded.Message = "the " + label + " " + rest
	return &reworded
}

// HasProblemInSkill reports whether the page's problem is about the skill in a row.
func (x *exchange) HasProblemInSkill(row int) bool {
	return x.Problem != nil && strings.HasPrefix(x.Problem.Field, skillField(row, ""))
}

// A typedText is what one field of a form holds.
type typedText struct{ Label, Text string }

// typedFields lists the fields into which an owner types, and tickedFields the choices beside them.
var (
	typedFields  = []string{"name", "displayName", "description", "content", "url", "directory", "agent.url", "reason"}
	tickedFields = []string{"public", "listToolServers", "keepAddress", "type"}
)

// textsOf returns what was typed into a form, without the empty fields.
func (x *exchange) textsOf(form url.Values) (texts []typedText) {
	add := func(label, text string) {
		if text != "" {
			texts = append(texts, typedText{Label: label, Text: text})
		}
	}
	for _, field := range typedFields {
		add(x.labelOf(field), form.Get(field))
	}
	for i, skill := range skillsFromForm(form) {
		label := fmt.Sprintf("skill %d, ", i+1)
		add(label+"name", skill.Name)
		add(label+"description", skill.Description)
		add(label+"examples", strings.Join(skill.Examples, "\n"))
		add(label+"tags", strings.Join(skill.Tags, "\n"))
	}
	return texts
}

// Typed returns what was typed into a form that could not be saved.
func (x *exchange) Typed() []typedText {
	if kept := x.KeptForm(); len(kept) > 0 {
		return x.textsOf(kept)
	}
	return x.textsOf(x.Form)
}

// keptPrefix marks the fields that the sign-in form carries for a form whose session had ended.
const keptPrefix = "kept."

// keepFormForSignIn replaces x.Form with the sign-in form, which carries anything that was typed.
func (x *exchange) keepFormForSignIn() {
	signIn := url.Values{"next": {x.r.URL.RequestURI()}}
	if len(x.textsOf(x.Form)) > 0 {
		for name, values := range x.CarriedForm() {
			signIn[keptPrefix+name] = values
		}
	}
	x.Form = signIn
}

// KeptForm returns the form that the sign-in form carries, which may be empty.
func (x *exchange) KeptForm() url.Values {
	kept := url.Values{}
	for name, values := range x.Form {
		if name, isKept := strings.CutPrefix(name, keptPrefix); isKept {
			kept[name] = values
		}
	}
	return kept
}

// CarriedForm returns the fields that a page which asks a question posts again. The answer is never among them.
func (x *exchange) CarriedForm() url.Values {
	carried := maps.Clone(x.Form)
	for _, name := range []string{"csrf", "reviewed", "confirm", "confirmed", "back"} {
		carried.Del(name)
	}
	return carried
}
