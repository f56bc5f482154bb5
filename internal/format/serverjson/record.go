// Package serverjson reads the records of the MCP Registry's API, and says which entry each one becomes.
// A server.json itself is read as a card, by package catalog.
package serverjson

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

const (
	// OfficialMeta is the member of a record's "_meta" in which a registry gives its status and times.
	OfficialMeta = "io.modelcontextprotocol.registry/official"
	// VerificationMeta is the member in which Placard gives its verdict, and when it last saw the record change.
	VerificationMeta = "dev.placard/verification"
	// Latest stands for the latest version in a request.
	Latest = "latest"
)

// The statuses of a record.
const (
	Active     = "active"
	Deprecated = "deprecated"
	Deleted    = "deleted"
)

// A Record is one version of one server, as a registry lists it.
type Record struct {
	// JSON is the whole record as it was served, and Server is the server.json in it.
	JSON, Server  ijson.Value
	Name, Version string
	// Status is [Active] if the registry gives none.
	Status, StatusMessage string
	// IsLatest is the registry's flag, and is true if it gives none. It can go out of date with no change to UpdatedAt.
	IsLatest               bool
	PublishedAt, UpdatedAt time.Time
}

// ParseRecord reads a record. Real ones often break the schema, so it asks only for a name and a version.
// The record shares memory with data.
func ParseRecord(data []byte) (*Record, error) {
	if len(data) > limit.Listing {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", limit.Listing>>10)
	}
	value, err := ijson.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("its JSON is broken or ambiguous at %w", err)
	}
	return ReadRecord(value)
}

// ReadRecord is [ParseRecord] for JSON that has been checked.
func ReadRecord(value ijson.Value) (*Record, error) {
	members := value.Object()
	server := members.Get("server").Object()
	official := members.Get("_meta").Object().Get(OfficialMeta).Object()
	record := &Record{
		JSON:          value,
		Server:        members.Get("server"),
		Name:          server.Text("name"),
		Version:       server.Text("version"),
		Status:        cmp.Or(official.Text("status"), Active),
		StatusMessage: official.Text("statusMessage"),
		IsLatest:      string(official.Get("isLatest")) != "false",
	}
	// A time that cannot be read stays zero.
	record.PublishedAt, _ = time.Parse(time.RFC3339, official.Text("publishedAt"))
	record.UpdatedAt, _ = time.Parse(time.RFC3339, official.Text("updatedAt"))
	// A Placard serves a record with its original times, and selects by its own.
	verification := members.Get("_meta").Object().Get(VerificationMeta).Object()
	if changedAt, _ := time.Parse(time.RFC3339, verification.Text("changedAt")); changedAt.After(record.UpdatedAt) {
		record.UpdatedAt = changedAt
	}
	switch {
	case server == nil:
		return nil, errors.New(`it has no "server" object`)
	case !IsName(record.Name):
		return nil, fmt.Errorf("its name, %.200q, is not of the form com.example/name", record.Name)
	case record.Version == "" || len(record.Version) > limit.Identifier:
		return nil, fmt.Errorf("%s has no usable version", record.Name)
	}
	return record, nil
}

// SortLatestFirst orders the versions of one server as the MCP Registry does: semantic versions by SemVer,
// and then the others by the time of publication. It ignores the registry's flag, which may be out of date.
func SortLatestFirst(records []*Record) {
	slices.SortStableFunc(records, func(a, b *Record) int {
		// semver.Compare puts every invalid version below every valid one, and finds invalid ones equal.
		return cmp.Or(semver.Compare(semantic(b.Version), semantic(a.Version)), b.PublishedAt.Compare(a.PublishedAt))
	})
}

// semantic returns a version as package semver takes it, or "" if it lacks one of its three numbers.
func semantic(version string) string {
	prefixed := "v" + strings.TrimPrefix(version, "v")
	if !strings.HasPrefix(prefixed, semver.Canonical(prefixed)) {
		return ""
	}
	return prefixed
}
