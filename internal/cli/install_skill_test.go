package cli

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

const (
	skillsURL = "https://example.com/.well-known/agent-skills/"
	tideSkill = "---\nname: tides\ndescription: Reads the tides.\n---\nFirst version.\n"
)

func skillIndex(skills ...J) J {
	return J{"$schema": "https://schemas.agentskills.io/discovery/0.2.0/schema.json", "skills": skills}
}

func listedSkill(name, kind, address string, content []byte) J {
	return J{"name": name, "type": kind, "description": "Helps.", "url": address, "digest": Digest(content)}
}

func putFile(t *testing.T, path, content string) {
	t.Helper()
	servertest.Must(0, os.MkdirAll(filepath.Dir(path), 0o750))
	servertest.Must(0, os.WriteFile(path, []byte(content), 0o600))
}

func wantFile(t *testing.T, path, part string) {
	t.Helper()
	if data, err := os.ReadFile(path); err != nil || !strings.Contains(string(data), part) {
		t.Fatalf("%s should hold %q, and holds %q: %v", path, part, data, err)
	}
}

func TestInstallingAndUpdatingASignedSkill(t *testing.T) {
	w, placard := newUser(t)
	w.Handle("https://example.com/*", http.FileServer(http.Dir("public")).ServeHTTP)
	putFile(t, "src/SKILL.md", tideSkill)
	putFile(t, "src/scripts/old.sh", "#!/bin/sh\n")
	putFile(t, "placard.yaml", "domain: example.com\nresources: [{name: tides, skill: src}, {name: api, mcp: /mcp}]")
	placard(0, "wrote", "init", "example.com")
	placard(0, "2 entries", "build")
	placard(0, "2 entries in 2 documents: 2 verified", "verify", "example.com")
	install := func(status int, pattern string, more ...string) {
		t.Helper()
		args := []string{"install", "example.com", "--entry", "tides", "--lock", "lock.json"}
		placard(status, pattern, append(args, more...)...)
	}
	install(0, "^  scripts/old.sh$", "--client", "cursor", "--project", "--print")
	if _, err := os.Stat(".cursor"); err == nil {
		t.Error("--print wrote the skill")
	}
	home := os.Getenv("HOME")
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	for client, folders := range map[string][2]string{
		"claude-code": {".claude", ".claude"}, "cursor": {".cursor", ".cursor"},
		"vscode": {".copilot", ".github"}, "codex": {".agents", ".agents"},
	} {
		placard(0, "2 files", "install", "urn:air:example.com:tides", "--client", client)
		wantFile(t, filepath.Join(home, folders[0], "skills/tides/SKILL.md"), "First")
		placard(0, "2 files", "install", "urn:air:example.com:tides", "--client", client, "--project")
		wantFile(t, filepath.Join(folders[1], "skills/tides/SKILL.md"), "First")
	}
	install(1, "--skills-dir", "--client", "claude-desktop")
	placard(3, "placard install puts", "connect", "example.com", "--entry", "tides")

	install(0, "is in", "--skills-dir", "a")
	install(0, "is in", "--skills-dir", "a")
	install(0, "is in", "--skills-dir", "b")
	wantFile(t, "lock.json", `"a/tides": "h1:`)
	putFile(t, "a/tides/scripts/__pycache__/x.pyc", "")
	placard(0, "^holds", "verify", "--lock", "lock.json")

	putFile(t, "src/SKILL.md", strings.Replace(tideSkill, "First", "Second", 1))
	servertest.Must(0, os.Rename("src/scripts/old.sh", "src/scripts/new.sh"))
	placard(0, "2 entries", "build")
	placard(1, "files have changed", "verify", "--lock", "lock.json")
	install(1, " --accept$", "--skills-dir", "a")
	wantFile(t, "a/tides/SKILL.md", "First")
	install(0, "is in", "--skills-dir", "a", "--accept")
	wantFile(t, "a/tides/SKILL.md", "Second")
	if _, err := os.Stat("a/tides/scripts/old.sh"); err == nil || len(servertest.Must(os.ReadDir("a"))) != 1 {
		t.Error("the update left something behind")
	}
	placard(1, "b.tides holds an earlier version", "verify", "--lock", "lock.json")

	putFile(t, "b/tides/notes.md", "mine")
	placard(1, "b.tides has been changed", "verify", "--lock", "lock.json")
	install(2, "has been changed since", "--skills-dir", "b", "--accept")
	wantFile(t, "b/tides/notes.md", "mine")
	servertest.Must(0, os.RemoveAll("b"))
	placard(0, "^holds", "verify", "--lock", "lock.json")

	putFile(t, "c/tides/SKILL.md", "my own")
	install(2, "already there", "--skills-dir", "c", "--accept")
	servertest.Must(0, os.Mkdir("d", 0o750))
	servertest.Must(0, os.Symlink("../c/tides", "d/tides"))
	install(2, "already there", "--skills-dir", "d", "--accept")
	wantFile(t, "d/tides/SKILL.md", "my own")

	// The index still lists the skill, but offers no way around its signature.
	putFile(t, "public/.well-known/agent-skills/tides.zip", tideSkill)
	install(1, "no flag allows it", "--skills-dir", "e", "--require", "none", "--accept")
}

func TestASkillThatChangesAfterItsVerdictIsRefused(t *testing.T) {
	w, placard := newUser(t)
	signer := NewKey("example.com")
	w.PublishKey(signer)
	entry := Entry("example.com", "tides").With("type", "application/ai-skill", "digest", Digest([]byte(tideSkill)))
	w.Put(catalogURL, signer.C4(Catalog(entry)))
	var requests atomic.Int32
	w.Handle("https://example.com/tides.json", func(rw http.ResponseWriter, _ *http.Request) {
		_, _ = rw.Write([]byte(tideSkill + strings.Repeat("More.", int(requests.Add(1)-1))))
	})
	placard(1, "not what was verified", "install", "example.com", "--client", "cursor")
	w.Handle("https://example.com/tides.json", http.NotFound)
	placard(1, "could not be fetched and checked", "install", "example.com", "--client", "cursor", "--require", "none")
}

func TestASiteWithOnlyAnIndexOfSkills(t *testing.T) {
	w, placard := newUser(t)
	var escaping bytes.Buffer
	archive := zip.NewWriter(&escaping)
	servertest.Must(servertest.Must(archive.Create("SKILL.md")).Write([]byte(tideSkill)))
	servertest.Must(archive.Create("../../escaped"))
	servertest.Must(0, archive.Close())
	w.Put(skillsURL+"tides/SKILL.md", []byte(tideSkill))
	w.Put("https://cdn.example.org/a.zip", escaping.Bytes())
	w.Put(skillsURL+"index.json", skillIndex(
		listedSkill("tides", "skill-md", "tides/SKILL.md", []byte(tideSkill)),
		listedSkill("stale", "skill-md", "tides/SKILL.md?2", []byte("other")),
		listedSkill("escapes", "archive", "https://cdn.example.org/a.zip", escaping.Bytes()),
		listedSkill("../up", "skill-md", "x", nil),
		listedSkill("future", "container", "x", nil),
	))
	for _, target := range []string{"example.com", skillsURL + "index.json"} {
		placard(0, `^unsigned  urn:air:example.com:skill:tides +skill(?s:.*)3 entries in 1 document(?s:.*)bad-skill-index`,
			"discover", target)
	}
	placard(0, "skill:tides", "discover", skillsURL+"tides/SKILL.md")
	placard(0, "skill:tides", "search", "tides", "--site", "example.com")
	placard(2, "choose one with --entry", "install", "example.com", "--client", "cursor")
	placard(1, "--require none$", "install", "example.com", "--entry", "tides", "--client", "cursor")
	unsigned := []string{"install", "example.com", "--require", "none", "--skills-dir", "a/b", "--entry"}
	placard(1, "does not match the digest", append(unsigned, "stale")...)
	placard(1, "leaves the skill's folder", append(unsigned, "escapes")...)
	if _, err := os.Stat("a"); err == nil {
		t.Error("a skill that was refused was written")
	}
	placard(0, "Nobody signed that", append(unsigned, "tides")...)
	wantFile(t, "a/b/tides/SKILL.md", "First")
	placard(0, "^holds", "verify", "--lock", servertest.Must(lockfile.DefaultPath()))

	// The index adds to a catalog, and hides no card.
	w.Put("https://example.com/.well-known/agent-card.json", AgentCard("https://example.com/a2a"))
	placard(0, "4 entries", "discover", "example.com")
	w.Put(catalogURL, Catalog(Entry("example.com", "a"), Entry("example.com", "b")))
	placard(0, "5 entries", "discover", "example.com")
	w.Put(skillsURL+"index.json", J{"$schema": "https://example.com/9", "skills": []J{}})
	placard(0, "not a known version", "verify", "example.com", "--require", "none")
}

func TestSkillsWithNoDigest(t *testing.T) {
	w, placard := newUser(t)
	const older = "https://example.com/.well-known/skills/"
	w.Put(older+"index.json", J{"skills": []J{
		{"name": "tides", "description": "Helps.", "files": []string{"SKILL.md", "refs/high water.md"}},
		{"name": "up", "description": "Helps.", "files": []string{"SKILL.md", "../tides/SKILL.md"}},
	}})
	w.Put(older+"tides/SKILL.md", []byte(tideSkill))
	w.Put(older+"up/SKILL.md", []byte(tideSkill))
	w.Put(older+"tides/refs/high water.md", []byte("At six."))
	unsigned := []string{"install", "--require", "none", "--skills-dir", "a", "--lock", "lock.json"}
	placard(1, "leaves the skill's folder", append(unsigned, "urn:air:example.com:skill:up")...)
	placard(0, "No digest is published", append(unsigned, "urn:air:example.com:skill:tides")...)
	wantFile(t, "a/tides/refs/high water.md", "six")
	w.Put(older+"tides/refs/high water.md", []byte("At seven."))
	placard(1, "files have changed", "verify", "--lock", "lock.json")

	// A registry may know a skill only by the address of its file.
	w.Put("https://files.example.org/x/SKILL.md", []byte(strings.Replace(tideSkill, "tides", "fuel", 1)))
	placard(0, "fuel is in", append(unsigned, "https://files.example.org/x/SKILL.md")...)
	placard(1, "^holds +https://files", "verify", "--lock", "lock.json")
}

func TestASkillMayHaveTheOlderMediaType(t *testing.T) {
	_, placard := newUser(t)
	putFile(t, "src/SKILL.md", tideSkill)
	putFile(t, "placard.yaml", "domain: example.com\nresources: [{name: tides, skill: src, type: application/ai-skill}]")
	placard(0, "wrote", "init", "example.com")
	placard(0, "1 entry", "build")
	wantFile(t, "public/.well-known/ai-catalog.json", `"type": "application/ai-skill"`)
	placard(0, "1 file", "install", "public", "--client", "codex", "--require", "verified")
}

func TestASearchShowsTheAddressThatAHitIsInstalledBy(t *testing.T) {
	w, placard := newUser(t)
	const address = "https://hub.example.org/skills/tides/SKILL.md"
	hit := J{
		"identifier": "urn:air:hub.example.org:space:tides", "displayName": "Tides", "type": "application/ai-skill",
		"url": address, "score": 90, "source": "https://hub.example.org",
	}
	w.Put("https://hub.example.org/search", J{"results": []J{hit}})
	w.Put(address, []byte(tideSkill))
	placard(0, "^    "+address+"$", "search", "tides", "--registry", "https://hub.example.org")
	placard(0, "tides is in", "install", address, "--client", "codex", "--require", "none")
}

func TestASkillWhoseNameEndsAnothersIsASkillOfItsOwn(t *testing.T) {
	w, placard := newUser(t)
	var skills []J
	names := []string{"code-review", "review"}
	for _, name := range names {
		text := []byte(strings.Replace(tideSkill, "tides", name, 1))
		w.Put(skillsURL+name, text)
		skills = append(skills, listedSkill(name, "skill-md", name, text))
	}
	w.Put(skillsURL+"index.json", skillIndex(skills...))
	for _, name := range names {
		placard(0, "^"+name+" is in", "install", "example.com", "--entry", name, "--client", "codex", "--require", "none")
	}
}

func TestAnArchiveIsReadAsBucketsServeIt(t *testing.T) {
	w, placard := newUser(t)
	var packed bytes.Buffer
	stream := gzip.NewWriter(&packed)
	archive := tar.NewWriter(stream)
	servertest.Must(0, archive.AddFS(fstest.MapFS{"SKILL.md": {Data: []byte(tideSkill)}}))
	servertest.Must(0, archive.Close())
	servertest.Must(0, stream.Close())
	w.Handle("https://cdn.example.org/*", func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("Content-Encoding", "gzip")
		_, _ = rw.Write(packed.Bytes())
	})
	list := func(token string) {
		address := "https://cdn.example.org/tides.tar.gz?signature=" + token
		w.Put(skillsURL+"index.json", skillIndex(listedSkill("tides", "archive", address, packed.Bytes())))
	}
	list("hunter2")
	placard(0, "tides is in", "install", "example.com", "--require", "none", "--skills-dir", "a", "--lock", "lock.json")
	if lock := string(servertest.Must(os.ReadFile("lock.json"))); strings.Contains(lock, "hunter2") {
		t.Errorf("the link's token is in %s", lock)
	}
	list("another")
	placard(0, "^holds", "verify", "--lock", "lock.json")
}
