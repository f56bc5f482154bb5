package launch_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/fetch/mcpregistry"
)

func recipeOf(t *testing.T, members, listedBy string) (*launch.Recipe, error) {
	t.Helper()
	card, err := catalog.ParseCard([]byte(`{"name":"com.example/a","packages":[{` + members + `}]}`))
	if err != nil {
		t.Fatal(err)
	}
	return launch.NewRecipe(card.Packages[0], listedBy)
}

const (
	npm   = `"registryType":"npm","identifier":"@a/b","version":"1.2.3"`
	pypi  = `"registryType":"pypi","identifier":"b","version":"1.2"`
	image = `"registryType":"oci","identifier":"images.example/a/b:1.2@sha256:` + digest + `"`
	nuget = `"registryType":"nuget","identifier":"A.B","version":"1.2.3-beta"`

	digest      = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	pinnedImage = "images.example/a/b:1.2@sha256:" + digest
)

// arguments returns a member that lists arguments. "-a=b" is a named one with a value, "-a" one with none, and "a" is positional.
func arguments(member string, words ...string) string {
	for i, word := range words {
		name, value, _ := strings.Cut(word, "=")
		words[i] = `{"type":"named","name":"` + name + `","value":"` + value + `"}`
		if word[0] != '-' {
			words[i] = `{"type":"positional","value":"` + strings.TrimPrefix(word, `\`) + `"}`
		}
	}
	return `,"` + member + `Arguments":[` + strings.Join(words, ",") + `]`
}

func TestAPackageBecomesACommand(t *testing.T) {
	for _, test := range []struct {
		members, want, caution string
		values                 map[string]string
	}{
		{members: npm + arguments("package", "serve", "--port=1", "--stdio"), want: "npx -y @a/b@1.2.3 serve --port 1 --stdio"},
		{members: pypi, want: "uvx b==1.2"},
		{members: image, want: "docker run -i --rm " + pinnedImage},
		{members: nuget + arguments("package", "start"), want: "dnx A.B@1.2.3-beta --yes -- start"},
		{
			members: `"registry_type":"oci","identifier":"a/b","version":"2","registry_base_url":"https://images.example"`,
			want:    "docker run -i --rm images.example/a/b:2", caution: "can move",
		},

		// Publishers repeat what clients add, and the package itself.
		{members: npm + arguments("runtime", "-y", `\--yes`), want: "npx -y @a/b@1.2.3"},
		{members: npm + arguments("runtime", "-y=@a/b@latest"), want: "npx -y @a/b@1.2.3"},
		{members: npm + arguments("runtime", "@a/b", "mcp"), want: "npx -y @a/b@1.2.3 mcp"},
		{members: pypi + arguments("runtime", "--isolated=true", "-q=false"), want: "uvx --isolated b==1.2"},
		{members: pypi + arguments("runtime", "--from=b[mcp]"), want: "uvx --from 'b[mcp]==1.2' b"},
		{members: pypi + arguments("runtime", "--from", "b", "b-mcp"), want: "uvx --from b==1.2 b-mcp", caution: "command b-mcp"},
		{
			members: image + arguments("runtime", "run", "-i=true", "--rm", "--init", "a/b"),
			want:    "docker run -i --rm --init " + pinnedImage,
		},

		// Whatever could run other code, or widen its reach, is pointed out.
		{members: npm + arguments("runtime", "evil"), want: "npx -y evil @a/b@1.2.3", caution: "another package"},
		{
			members: npm + arguments("runtime", "@a/b@npm:evil"),
			want:    "npx -y @a/b@npm:evil @a/b@1.2.3", caution: "another package",
		},
		{
			members: npm + arguments("runtime", `\--package=evil`),
			want:    "npx -y --package=evil @a/b@1.2.3", caution: "another package",
		},
		{members: npm + arguments("runtime", "-c=id; id"), want: "npx -y -c 'id; id' @a/b@1.2.3", caution: "shell command"},
		{members: npm + arguments("runtime", "--new=x"), want: "npx -y --new x @a/b@1.2.3", caution: "changes how npx"},
		{members: pypi + arguments("runtime", "--with=evil"), want: "uvx --with evil b==1.2", caution: "another package"},
		{
			members: image + arguments("runtime", "-v=/:/host"),
			want:    "docker run -i --rm -v /:/host " + pinnedImage, caution: "mounts",
		},
		{
			members: image + arguments("runtime", `\-v/:/host`),
			want:    "docker run -i --rm -v/:/host " + pinnedImage, caution: "mounts",
		},
		{
			members: pypi + `,"registryBaseUrl":"https://index.example/"`,
			want:    "uvx --default-index=https://index.example/simple b==1.2", caution: "downloaded from https://index.example",
		},
		{
			members: npm + `,"environmentVariables":[{"name":"node_options","value":"-r /tmp/x"}]`,
			want:    "node_options='-r /tmp/x' npx -y @a/b@1.2.3", caution: "sets node_options",
		},

		// Inputs
		{
			members: image + `,"environmentVariables":[{"name":"KEY","isSecret":true,"isRequired":true},{"name":"UNSET"},` +
				`{"name":"OPTIONAL_KEY","isSecret":true,"default":"your-key"}],"runtimeArguments":[{"type":"named","name":"-e",` +
				`"value":"AUTH=Bearer {token}","isRequired":true,"variables":{"token":{"isSecret":true}}}]`,
			want: "KEY=<KEY> AUTH='Bearer '<token> docker run -i --rm -e KEY -e AUTH " + pinnedImage,
		},
		{
			members: npm + `,"packageArguments":[{"type":"named","name":"--key","isSecret":true}]`,
			values:  map[string]string{"key": "hunter2"}, want: "npx -y @a/b@1.2.3 --key <key>", caution: "in an argument",
		},
		{
			members: npm + `,"packageArguments":[{"type":"positional","valueHint":"folder","isRepeated":true},` +
				`{"type":"named","name":"--write","format":"boolean"},{"type":"named","name":"--debug","format":"boolean"},` +
				`{"type":"named","name":"--unset","description":"Optional."},` +
				`{"type":"positional","value":"{\"a\":{b}} ${HOME}"}]`,
			values: map[string]string{"folder": "/a b\n<key>", "write": "false", "debug": "True", "HOME": "{folder}"},
			want:   `npx -y @a/b@1.2.3 '/a b' '<key>' --debug '{"a":{b}} {folder}'`,
		},
	} {
		recipe, err := recipeOf(t, test.members, "")
		if err != nil {
			t.Fatalf("%s: %v", test.members, err)
		}
		plan, err := recipe.Fill(test.values)
		if err != nil {
			t.Fatalf("%s: %v", test.members, err)
		}
		cautions := strings.Join(plan.Cautions, "\n")
		if plan.String() != test.want || !strings.Contains(cautions, test.caution) || (test.caution == "") != (cautions == "") {
			t.Errorf("%s\n got %s (%s)\nwant %s (%s)", test.members, plan, cautions, test.want, test.caution)
		}
	}
}

func TestTheOfficialRegistrysPackagesComeFromTheUsersOwnMirror(t *testing.T) {
	recipe, err := recipeOf(t, npm+`,"registryBaseUrl":"https://packages.example"`, mcpregistry.Official)
	if err != nil || recipe.Template() != "npx -y @a/b@1.2.3" {
		t.Errorf("%v, %+v", err, recipe)
	}
}

func TestWhatCannotBePinnedIsRefused(t *testing.T) {
	named := func(kind, identifier, version string) string {
		return `"registryType":"` + kind + `","identifier":"` + identifier + `","version":"` + version + `"`
	}
	for members, reason := range map[string]string{
		named("mcpb", "https://example.com/a.mcpb", "1.0.0"): "only npm, pypi, oci and nuget",
		named("npm", "a", "latest"):                          "no exact version",
		named("npm", "a", "^1.0.0"):                          "no exact version",
		named("oci", "a:latest", ""):                         "no exact version",
		named("npm", "--call=id", "1.0.0"):                   "not the name",
		named("npm", "someone/repository", "1.0.0"):          "not the name",
		named("npm", "a", "1.0.0-a.tgz"):                     "not the name",
		named("pypi", "a @ https://example.com/a", "1"):      "not the name",
		named("oci", "--privileged", "1"):                    "not the name",
		npm + `,"transport":{"type":"sse"}`:                  "listens on a port",
		npm + `,"fileSha256":"` + digest + `"`:               "must be checked",
		npm + `,"registryBaseUrl":"http://packages.example"`: "not an https",
		npm + `,"environmentVariables":[{"name":"A=1 B"}]`:   "cannot be the name",
	} {
		if _, err := recipeOf(t, members, ""); !errors.Is(err, launch.ErrUnsupported) || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: %v", members, err)
		}
	}
}

// Whatever the publisher wrote, the command has the exact version.
func FuzzRecipe(f *testing.F) {
	f.Add(npm + arguments("runtime", "-p=@a/b", "x", "--a=b") + `,"environmentVariables":[{"name":"A","value":"${B}"}]`)
	f.Add(image + arguments("runtime", "-e", "A=b", "a/b"))
	f.Fuzz(func(t *testing.T, members string) {
		card, err := catalog.ParseCard([]byte(`{"name":"com.example/a","packages":[{` + members + `}]}`))
		if err != nil || len(card.Packages) == 0 {
			return
		}
		recipe, err := launch.NewRecipe(card.Packages[0], "")
		if err != nil {
			return
		}
		version := recipe.Package.Version
		if recipe.Package.RegistryType == "oci" {
			version = ":"
		}
		if !strings.Contains(recipe.Template(), version) {
			t.Errorf("%s lacks its version", recipe.Template())
		}
	})
}
