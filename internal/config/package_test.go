package config

import (
	"regexp"
	"strings"
	"testing"

	"github.com/placard/placard/internal/format/ijson"
)

// withPackage returns a config whose one package has these lines, starting at line 6.
func withPackage(lines ...string) string {
	return head + "- name: a\n  mcp:\n    packages:\n    - " + strings.Join(lines, "\n      ")
}

func npmPackage(lines ...string) string {
	return withPackage(append([]string{"registryType: npm", "identifier: tides", "version: 1.2.3"}, lines...)...)
}

func TestEachMistakeInAPackageHasItsLineAndFix(t *testing.T) {
	npmAt := func(version string) string {
		return withPackage("registryType: npm", "identifier: tides", "version: '"+version+"'")
	}
	server := func(line string) string { return npmPackage() + "\n    " + line }
	for text, want := range map[string]string{
		npmAt("latest"): `f:8: .* exact version, such as 1.2.0, not "latest"`,
		npmAt("^1.2.3"): `f:8: .* exact version`,
		npmAt("1.2"):    `f:8: .* exact version`,
		npmAt("next"):   `f:8: .* exact version`,

		withPackage("registryType: pypi", "identifier: tides"):                    `f:6: "version" is missing`,
		withPackage("identifier: tides", "version: 1.2.3"):                        `f:6: "registryType" is missing`,
		withPackage("registryType: PyPI", "identifier: a", "version: 1"):          `f:6: .* did you mean "pypi"`,
		withPackage("registryType: docker", "identifier: a", "version: 1"):        `f:6: .* is "oci"`,
		withPackage("registryType: npm", "identifier: a@1.2.3", "version: 1.2.3"): `f:7: this is not the name`,
		withPackage("registryType: npm", "identifier: --call", "version: 1.2.3"):  `f:7: this is not the name`,
		withPackage("registryType: oci", "identifier: a/b:latest"):                `f:7: an image needs an exact version`,
		withPackage("registryType: oci", "identifier: a/b:1", "version: 2"):       `f:8: the image's tag is "1"`,
		withPackage("registryType: mcpb", "identifier: /a.mcpb"):                  `f:6: "fileSha256" is missing`,

		npmPackage("args: [a]"):                                    `f:9: .* did you mean "packageArguments"`,
		npmPackage("transport: http"):                              `f:9: "transport" cannot be "http"`,
		npmPackage("transport: sse"):                               `f:9: a package that listens needs its address`,
		npmPackage("packageArguments: [{description: A}]"):         `f:9: an argument needs`,
		npmPackage("packageArguments: [{type: named}]"):            `f:9: "name" is missing`,
		npmPackage("environmentVariables: [A=b]"):                  `f:9: an environment variable needs a name`,
		npmPackage("environmentVariables: [{name: A}, {name: A}]"): `f:9: .* given twice`,
		npmPackage("environmentVariables: {A: '${HOME}'}"):         `f:9: .* the environment is not read`,

		server("auth: bearer"):                                `f:9: "auth" is about endpoints`,
		server("link: endpoint"):                              `f:9: .* remove "link"`,
		server("version: latest"):                             `f:9: .* not "latest"`,
		server("url: '{base}/mcp'"):                           `f:9: .* cannot start with a variable`,
		server("icons: [{src: /a.gif, mimeType: image/gif}]"): `f:9: "mimeType" cannot be`,
		server("_meta: {dev.placard/server-json: {}}"):        `f:9: placard build writes`,
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !regexp.MustCompile("^"+want).MatchString(err.Error()) {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestASecretInAPackageIsRefusedAndNotRepeated(t *testing.T) {
	const secret = "hunter2hunter2hunter2"
	for _, line := range []string{
		"environmentVariables: {API_KEY: $}",
		"environmentVariables: [{name: A, default: $, isSecret: true}]",
		"environmentVariables: {DATABASE: 'postgres://u:$@db/x'}",
		"environmentVariables: [{name: A, value: '{a}', variables: {a: {default: ghp_$}}}]",
		"packageArguments: [{name: --token, value: $}]",
		"packageArguments: [--api-key, $]",
		"packageArguments: [--api-key=$]",
		"packageArguments: [--header, 'Authorization: Bearer $']",
		"packageArguments: ['postgres://u:$@db/x']",
		"runtimeArguments: [{name: -e, value: API_KEY=$}]",
		"transport: {type: sse, url: 'http://localhost:{port}/?token=$'}",
	} {
		_, err := Parse("f", []byte(npmPackage(strings.ReplaceAll(line, "$", secret))))
		if err == nil || !strings.Contains(err.Error(), "would be published") || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAPackagesShorthandsAreWrittenOut(t *testing.T) {
	const stdio = `"transport":{"type":"stdio"}`
	for text, want := range map[string]string{
		npmPackage("packageArguments: [serve, {name: --port, default: 80}, 'postgres://u@db/x']"): stdio +
			`,"packageArguments":[{"type":"positional","value":"serve"},{"type":"named","name":"--port","default":"80"},` +
			`{"type":"positional","value":"postgres://u@db/x"}]}`,
		npmPackage("environmentVariables: {MODE: '{fast}', TOKEN: {isSecret: true}}"): stdio +
			`,"environmentVariables":[{"name":"MODE","value":"{fast}"},{"name":"TOKEN","isSecret":true}]}`,
		withPackage("registryType: oci", "identifier: a/b", "version: 1.10", "registryBaseUrl: https://images.example"): `` +
			`{"registryType":"oci","identifier":"images.example/a/b:1.10",` + stdio + `}`,
	} {
		site, err := Parse("f", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := string(ijson.Marshal(site.Resources[0].MCP.Packages[0])); !strings.HasSuffix(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}
