package publish_test

import (
	"reflect"
	"testing"
	"testing/fstest"
	"time"

	"github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/publish"
)

func TestPrivateResourcesLeaveNoTraceInABuild(t *testing.T) {
	key, err := publish.GenerateKey()
	if err != nil {
		t.Fatal(err)
	}
	now := time.Now()
	build := func(resources ...publish.Resource) *publish.Site {
		project, err := publish.New(publish.Config{Domain: "example.com", Resources: resources})
		if err != nil {
			t.Fatal(err)
		}
		project.Key, project.Now = key, func() time.Time { return now }
		site, err := project.Build()
		if err != nil {
			t.Fatal(err)
		}
		return site
	}
	open := publish.Resource{Name: "open", MCP: &publish.MCPServer{URL: "https://example.com/mcp"}}
	skill := fstest.MapFS{"SKILL.md": {Data: []byte("---\nname: hush\ndescription: Hush.\n---\n")}}
	without := build(open)
	with := build(
		publish.Resource{Name: "server", Private: true, MCP: &publish.MCPServer{URL: "https://example.com/mcp"}},
		publish.Resource{Name: "agent", Private: true, AgentCard: sitetest.Bytes(sitetest.AgentCard("https://example.com/a2a"))},
		publish.Resource{Name: "group", Resources: []publish.Resource{{Name: "skill", Private: true, Skill: skill}}},
		open,
	)
	if !reflect.DeepEqual(with.Files, without.Files) || string(with.State) != string(without.State) {
		t.Error("the private resources changed a file or the state")
	}
	if len(with.Warnings) != len(without.Warnings)+1 {
		t.Errorf("the warnings are %q", with.Warnings)
	}
}
