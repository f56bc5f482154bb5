package importer

import (
	"strings"
	"testing"
)

func TestACommandBecomesAPackage(t *testing.T) {
	const secret = "hunter2hunter2hunter2"
	folder := t.TempDir()
	const (
		secretInput = `"isRequired":true,"isSecret":true`
		pathInput   = `"isRequired":true,"format":"filepath"`
	)
	for line, want := range map[string]string{
		"npx -y @a/b@1.2.3 serve -y":    `"npm","identifier":"@a/b","version":"1.2.3","packageArguments":["serve","-y"]`,
		"/usr/bin/npx --yes -- b@1.2.3": `"npm","identifier":"b","version":"1.2.3"`,
		"npx.cmd -p b@1.2.3 b":          `"npm","identifier":"b","version":"1.2.3"`,
		"uvx --python 3.12 b[x]==1.2":   `"pypi","identifier":"b[x]","version":"1.2","runtimeArguments":["--python","3.12"]`,
		"uvx b@1.2 --auth false":        `"pypi","identifier":"b","version":"1.2","packageArguments":["--auth","false"]`,
		"uvx b@1.2":                     `"pypi","identifier":"b","version":"1.2"`,
		"uvx --from=b==1.2 c d": `"pypi","identifier":"b","version":"1.2","runtimeArguments":["--from","b==1.2","c"],` +
			`"packageArguments":["d"]`,
		"dnx A.B@1.2.3 --yes -- --yes": `"nuget","identifier":"A.B","version":"1.2.3","packageArguments":["--yes"]`,
		"docker run -i --rm -e TOKEN -e MODE=fast --env API_KEY=$SECRET --init a/b:1 c": `"oci","identifier":"a/b:1",` +
			`"runtimeArguments":["--init"],"packageArguments":["c"],"environmentVariables":[{"name":"MODE","value":"fast"},` +
			`{"name":"API_KEY",` + secretInput + `},{"name":"TOKEN",` + secretInput + `}]`,
		"docker run -v $FOLDER:/data:ro a/b:1": `"oci","identifier":"a/b:1","runtimeArguments":` +
			`["-v",{"value":"{path}:/data:ro","variables":{"path":{` + pathInput + `}}}]`,
		"npx b@1.2.3 $FOLDER $FOLDER": `"npm","identifier":"b","version":"1.2.3","packageArguments":` +
			`[{"valueHint":"path",` + pathInput + `},{"valueHint":"path_2",` + pathInput + `}]`,
		"npx b@1.2.3 --api-key $SECRET --token=$SECRET pg://u:$SECRET@db": `"npm","identifier":"b","version":"1.2.3",` +
			`"packageArguments":["--api-key",{"valueHint":"api_key",` + secretInput + `},` +
			`{"value":"--token={token}","variables":{"token":{` + secretInput + `}}},{"valueHint":"secret",` + secretInput + `}]`,
	} {
		var words []string
		for word := range strings.FieldsSeq(line) {
			words = append(words, strings.NewReplacer("$SECRET", secret, "$FOLDER", folder).Replace(word))
		}
		typed, err := parseCommand(words)
		if err != nil {
			t.Errorf("%s: %v", line, err)
			continue
		}
		d := &Importer{Domain: "example.com"}
		server, _ := d.serverFor(typed, Command{Words: words})
		if got, want := string(server.Value()), `{"packages":[{"registryType":`+want+`}]}`; got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
		if err := d.validateMCP(server.Value()); err != nil || strings.Contains(strings.Join(d.Notes, ""), secret) {
			t.Errorf("%s: %v, with the notes %q", line, err, d.Notes)
		}
	}
}

func TestACommandWithNoExactVersionIsRefused(t *testing.T) {
	lines := []string{"npx", "npx -y", "npx -p", "npx -y @a/b", "npx b@latest", "npx b@1", "uvx b>=1", "docker run a/b"}
	for _, line := range lines {
		if _, err := parseCommand(strings.Fields(line)); err == nil {
			t.Errorf("%s is accepted", line)
		}
	}
}
