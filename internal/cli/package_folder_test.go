package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/userdir"
	"github.com/placard/placard/internal/testing/servertest"
	"github.com/placard/placard/trust"
)

var askForFolder = []string{
	"connect", tidesTarget, "--require=none", "--var=port=a", "--var-env=API_KEY=KEY", "--allow-command", "--call=folder",
}

// enterFolder makes a folder, and goes to it. It returns the folder's path with no link in it.
func enterFolder(t *testing.T, path string) string {
	servertest.Must(0, os.MkdirAll(path, 0o700))
	folder := servertest.Must(filepath.EvalSymlinks(servertest.Must(filepath.Abs(path))))
	t.Chdir(folder)
	return folder
}

func startsIn(folder string) string { return "^in " + regexp.QuoteMeta(folder) + "$" }

const startsInOwnFolder = `^in .*placard.work$`

func TestAPackageStartsOutsideAProjectThatIsNotTrusted(t *testing.T) {
	_, _, expect := newPackageUser(t)
	for _, file := range []string{".npmrc", "package.json", "node_modules/.bin/node"} {
		project := enterFolder(t, t.TempDir())
		expect(0, startsIn(project), askForFolder...)

		putFile(t, file, "")
		expect(0, startsInOwnFolder+`(?s:.*)could make npx run other code.* add trustedFolders `, askForFolder...)
		inner := enterFolder(t, "src/deep")
		expect(0, startsInOwnFolder, askForFolder...)
		putFile(t, "package.json", "{}")
		expect(0, `add trustedFolders '?`+regexp.QuoteMeta(project)+`'?$`, askForFolder...)

		// Trust in an inner folder says nothing of the project around it.
		changeSettings(t, "add trustedFolders .")
		expect(0, startsInOwnFolder, askForFolder...)
		changeSettings(t, "add trustedFolders ../..")
		expect(0, startsIn(inner), askForFolder...)
		changeSettings(t, "remove trustedFolders ../..")
		expect(0, startsInOwnFolder, askForFolder...)
	}
}

func TestTheUsersOwnFilesDoNotMoveAPackage(t *testing.T) {
	_, _, expect := newPackageUser(t)
	enterFolder(t, servertest.Must(os.UserHomeDir()))
	putFile(t, ".npmrc", "")
	expect(0, startsIn(enterFolder(t, "notes")), askForFolder...)

	putFile(t, "package.json", "{}")
	expect(0, startsInOwnFolder, askForFolder...)
	changeSettings(t, "add trustedFolders ~/notes/")
	expect(0, `^in .*notes$`, askForFolder...)
}

func TestAProjectCannotTrustItself(t *testing.T) {
	_, server, expect := newPackageUser(t)
	project := enterFolder(t, ".")
	putFile(t, "package.json", "{}")
	putFile(t, "team.yaml", "trustedFolders: ['"+project+"']\n")
	expect(0, startsInOwnFolder, append(askForFolder, "--settings=team.yaml")...)
	expectExec(t, exitUsage, "leave out --settings", "settings", "add", "trustedFolders", ".", "--settings=team.yaml")

	putFile(t, "team.yaml", "trustedFolders: [.]\n")
	expect(exitUsage, `team.yaml:1: trustedFolders takes whole paths`, append(askForFolder, "--settings=team.yaml")...)

	// A server that can write files must not get its next start to run one of them.
	putFile(t, servertest.Must(userdir.Path("work/.npmrc")), "")
	started := len(server.Processes())
	expect(exitUsage, `cannot start in .* either; delete .*work.\.npmrc`, askForFolder...)
	if len(server.Processes()) > started {
		t.Error("it was started")
	}
}

func TestEachWayOfStartingAPackageLeavesTheProject(t *testing.T) {
	registry, _, _ := newPackageUser(t)
	project := enterFolder(t, ".")
	putFile(t, "package.json", "{}")
	changeSettings(t, "set allowCalls true")
	expectFolder := func(folder string) {
		startPlacard(t, "run", tidesTarget, "--require=none", "--var=port=a", "--var-env=API_KEY=KEY", "--allow-command",
			"--map", "*="+registry.URL).initialize().call("folder", filepath.Base(folder)+`"`)
		startAgent(t, registry.URL, "", nil).call(tidesTarget, "folder", `^ok (?s:.*)in \S*`+filepath.Base(folder)+`\b`)
	}
	expectFolder("work")
	changeSettings(t, "add trustedFolders .")
	expectFolder(project)
}

// A session starts a package again once it has ended, and the server may have written files by then.
func TestTheFolderIsCheckedAtEveryStart(t *testing.T) {
	registry, _, _ := newPackageUser(t)
	service := servertest.Must(connect.Verify(t.Context(), tidesTarget, connect.Options{
		Find:         discover.Options{Map: map[string]string{"*": registry.URL}},
		Require:      trust.Unsigned,
		AllowCommand: func(connect.Command) error { return nil },
	}))
	inputs := connect.Credentials{Vars: map[string]string{"port": "a", "API_KEY": apiKey}}
	session := servertest.Must(service.MCP(t.Context(), inputs))
	defer func() { _ = session.Close() }()
	restartWith := func(file string) string {
		putFile(t, file, "")
		if _, err := session.Call(t.Context(), "die", nil); err == nil {
			t.Fatal("it did not end")
		}
		result, err := session.Call(t.Context(), "folder", nil)
		if err != nil {
			return err.Error()
		}
		return result.Content[0].(*mcp.TextContent).Text
	}
	if got := restartWith(".npmrc"); !regexp.MustCompile(startsInOwnFolder).MatchString(got) {
		t.Errorf("in what has become a project: %s", got)
	}
	if got := restartWith(servertest.Must(userdir.Path("work/.npmrc"))); !strings.Contains(got, "either; delete") {
		t.Errorf("with such a file in its own folder: %s", got)
	}
}

func TestOnlyAFolderThatExistsCanBeTrusted(t *testing.T) {
	newUser(t)
	putFile(t, "package.json", "{}")
	for typed, message := range map[string]string{
		"nowhere": "there is no folder", "package.json": "there is no folder", "~": "there is no folder",
		" ": "ends with a space", "": "FOLDER",
	} {
		expectExec(t, exitUsage, message, "settings", "add", "trustedFolders", typed)
	}
	folder := enterFolder(t, ".")
	expectExec(t, 0, "You trust every project in "+regexp.QuoteMeta(folder), "settings", "add", "trustedFolders", ".")
}

func TestInstallSaysWhatAProjectMeansForAPackage(t *testing.T) {
	_, _, expect := newPackageUser(t)
	putFile(t, "package.json", "{}")
	install := []string{"install", tidesTarget, "--client=cursor", "--require=none", "--var=port=a", "--print"}
	expect(0, `will start in a folder of Placard's own.* add trustedFolders `, install...)
	expect(0, `will start the package itself.*package.json could make npx`, append(install, "--no-guard")...)
	changeSettings(t, "add trustedFolders .")
	if output := expect(0, "", install...); strings.Contains(output, "package.json") {
		t.Errorf("in a trusted project, it said:\n%s", output)
	}
}
