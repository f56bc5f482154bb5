package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/profile"
)

// editProfilePage is the data for edit-profile.html.
type editProfilePage struct {
	*profile.Profile
	Documents   []*profile.Document
	ToolServers []profile.ToolServer
}

// ownedProfile returns the profile that the URL names. It refuses a public profile that is someone else's.
func (p *Pages) ownedProfile(x *exchange) (*profile.Profile, error) {
	found, err := p.Profiles.Get(x.r.Context(), x.Caller, x.r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	// Only an owner is shown the account.
	if found.Account == "" {
		return nil, profile.ErrNotOwner
	}
	return found, nil
}

// editProfile shows a profile's page in the console, and handles its form. Every button sends all that was typed.
// The field "do" says what else is wanted: delete, or the visibility to set.
func (p *Pages) editProfile(x *exchange) error {
	current, err := p.ownedProfile(x)
	if err != nil {
		return err
	}
	ctx := x.r.Context()
	form := editForm{
		stored: func() (url.Values, error) {
			latest, err := p.ownedProfile(x)
			if err != nil {
				return nil, err
			}
			current = latest
			return profileToForm(current), nil
		},
		show: func(problem error) error { return p.renderEditProfile(x, current, problem) },
		save: func(profiles *profile.Service) error {
			_, err := profiles.Update(ctx, x.Caller, current.ID, x.postedChange(current), x.condition())
			return err
		},
	}
	switch {
	case !x.isPost():
		return x.openForm(form)
	case x.isDelete():
		question := confirmation{
			Title:    "Delete " + current.DisplayName + "?",
			Text:     "Its documents and tool servers go with it, and its address stops working. This cannot be undone.",
			Button:   "Delete it, and all that it holds",
			MustType: current.ID,
		}
		remove := func() error { return p.Profiles.Delete(ctx, x.Caller, current.ID, x.condition()) }
		return x.deleteIfConfirmed(form, question, remove, "/console")
	case x.Form.Get("do") == profile.VisibilityPrivate:
		if current, err = p.makePrivate(x, current); err != nil {
			return err
		}
	}
	return x.saveWithReview(form)
}

// makePrivate withdraws a profile before the rest of its form is saved, since no fault in that may keep it public.
func (p *Pages) makePrivate(x *exchange, current *profile.Profile) (*profile.Profile, error) {
	change := profile.Change{Visibility: new(profile.VisibilityPrivate)}
	updated, err := p.Profiles.Update(x.r.Context(), x.Caller, current.ID, change, x.condition())
	if err == nil {
		x.Form.Set("etag", updated.ETag) // The form has missed no other change.
	}
	if api.HasStatus(err, http.StatusPreconditionFailed) {
		updated, err = p.Profiles.Update(x.r.Context(), x.Caller, current.ID, change, profile.Condition{})
	}
	if err == nil {
		x.Done = "It is now private."
	}
	return updated, err
}

// renderEditProfile sends a profile's page, with x.Form in its form. problem may be nil.
func (p *Pages) renderEditProfile(x *exchange, current *profile.Profile, problem error) error {
	documents, err := p.Profiles.Documents(x.r.Context(), x.Caller, current.ID)
	if err != nil {
		return err
	}
	toolServers, err := p.Profiles.ToolServers(x.r.Context(), x.Caller, current.ID)
	if err != nil {
		return err
	}
	page := editProfilePage{Profile: current, Documents: documents, ToolServers: toolServers}
	return x.renderForm("edit-profile", page, problem)
}

// postedChange returns the change to a profile that the posted form asks for.
func (x *exchange) postedChange(current *profile.Profile) profile.Change {
	skills := skillsFromForm(x.Form)
	for i, skill := range skills {
		// An id that was made from a name follows the name. Otherwise the old name would stay public.
		isRenamed := func(old profile.Skill) bool {
			return old.ID == skill.ID && old.Name != strings.TrimSpace(skill.Name) && old.HasIDFromName()
		}
		if slices.ContainsFunc(current.Skills, isRenamed) {
			skills[i].ID = ""
		}
	}
	var agent profile.Agent // The zero value removes the agent.
	if address := strings.TrimSpace(x.Form.Get("agent.url")); address != "" {
		// The form has only the URL, so the agent's other fields are kept.
		if current.Agent != nil {
			agent = *current.Agent
		}
		agent.URL = address
	}
	change := profile.Change{
		DisplayName:     new(x.Form.Get("displayName")),
		Description:     new(x.Form.Get("description")),
		Skills:          &skills,
		Agent:           &agent,
		ListToolServers: new(x.Form.Get("listToolServers") != ""),
	}
	if x.Form.Get("do") == profile.VisibilityPublic {
		change.Visibility = new(profile.VisibilityPublic)
	}
	return change
}

// profileToForm returns the values that a profile's main form starts with.
func profileToForm(p *profile.Profile) url.Values {
	form := url.Values{
		"etag":            {p.ETag},
		"displayName":     {p.DisplayName},
		"description":     {p.Description},
		"listToolServers": {checkboxValue(p.ListToolServers)},
	}
	if p.Agent != nil {
		form.Set("agent.url", p.Agent.URL)
	}
	for _, skill := range p.Skills {
		form.Add("skill-id", skill.ID)
		form.Add("skill-name", skill.Name)
		// A description that was left out is stored as the name. It stays left out, so that it follows the name.
		if skill.Description == skill.Name {
			skill.Description = ""
		}
		form.Add("skill-description", skill.Description)
		form.Add("skill-tags", strings.Join(skill.Tags, "\n"))
		form.Add("skill-examples", strings.Join(skill.Examples, "\n"))
	}
	return form
}

func checkboxValue(isChecked bool) string {
	if isChecked {
		return "on"
	}
	return ""
}

// SkillRows returns the skills in the form, followed by an empty one for the owner to fill in.
func (x *exchange) SkillRows() []profile.Skill {
	return append(skillsFromForm(x.Form), profile.Skill{})
}

// skillsFromForm reads the skills from a form, in which each field has one value for each row. It skips the rows that are blank.
func skillsFromForm(form url.Values) []profile.Skill {
	skills := []profile.Skill{}
	for row, name := range form["skill-name"] {
		description := valueAt(form["skill-description"], row)
		tags := valueAt(form["skill-tags"], row)
		examples := valueAt(form["skill-examples"], row)
		if strings.TrimSpace(name+description+tags+examples) == "" {
			continue
		}
		skills = append(skills, profile.Skill{
			ID:          valueAt(form["skill-id"], row),
			Name:        name,
			Description: description,
			Tags:        nonBlankLines(tags),
			Examples:    nonBlankLines(examples),
		})
		// One too many is enough to have the change refused.
		if len(skills) > limit.Skills {
			break
		}
	}
	return skills
}

// valueAt returns values[i], or "" if there are not that many.
func valueAt(values []string, i int) string {
	if i >= len(values) {
		return ""
	}
	return values[i]
}

// nonBlankLines returns the lines of a text, trimmed, without the empty ones.
func nonBlankLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if trimmed := strings.TrimSpace(line); trimmed != "" {
			lines = append(lines, trimmed)
		}
	}
	return lines
}
