package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type post struct {
	ID       int    `json:"id"`
	Platform string `json:"platform"`
	Text     string `json:"text"`
	Date     string `json:"date,omitempty"`
}

// studio keeps its posts in memory.
type studio struct {
	mu    sync.Mutex
	posts []post
}

func newServer() *mcp.Server {
	s, server := new(studio), mcp.NewServer(&mcp.Implementation{Name: "studio-mcp", Title: "Studio", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "create_social_post", Description: "Saves a draft, if it fits its platform."}, s.create)
	mcp.AddTool(server, &mcp.Tool{Name: "schedule_post", Description: "Sets the day on which a draft goes out."}, s.schedule)
	mcp.AddTool(server, &mcp.Tool{Name: "get_content_plan", Description: "Lists the drafts, then the scheduled posts by day."}, s.plan)
	return server
}

var longest = map[string]int{"bluesky": 300, "mastodon": 500, "linkedin": 3000}

type draft struct {
	Platform string `json:"platform" jsonschema:"bluesky, mastodon or linkedin"`
	Text     string `json:"text"`
}

func (s *studio) create(_ context.Context, _ *mcp.CallToolRequest, in draft) (*mcp.CallToolResult, post, error) {
	limit, ok := longest[in.Platform]
	if !ok {
		return nil, post{}, fmt.Errorf("the platform is bluesky, mastodon or linkedin, not %q", in.Platform)
	}
	if length := utf8.RuneCountInString(in.Text); length > limit {
		return nil, post{}, fmt.Errorf("%s takes %d characters, and the text has %d", in.Platform, limit, length)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.posts = append(s.posts, post{ID: len(s.posts) + 1, Platform: in.Platform, Text: in.Text})
	return nil, s.posts[len(s.posts)-1], nil
}

type slot struct {
	ID   int    `json:"id"`
	Date string `json:"date" jsonschema:"such as 2027-01-31"`
}

func (s *studio) schedule(_ context.Context, _ *mcp.CallToolRequest, in slot) (*mcp.CallToolResult, post, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := time.Parse(time.DateOnly, in.Date); err != nil || in.ID < 1 || in.ID > len(s.posts) {
		return nil, post{}, fmt.Errorf("give the id of one of the %d posts, and a date such as 2027-01-31", len(s.posts))
	}
	s.posts[in.ID-1].Date = in.Date
	return nil, s.posts[in.ID-1], nil
}

type plan struct {
	Posts []post `json:"posts"`
}

func (s *studio) plan(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, plan, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	posts := append([]post{}, s.posts...)
	slices.SortStableFunc(posts, func(a, b post) int { return strings.Compare(a.Date, b.Date) })
	return nil, plan{posts}, nil
}
