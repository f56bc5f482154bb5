package launch

import (
	"slices"
	"strings"
)

// dangers says what some runtime arguments do. Any other that is not known to be harmless is pointed out too.
var dangers = []struct {
	program, effect string
	flags           []string
}{
	{"docker", "it mounts a folder of this machine", []string{"-v", "--volume", "--mount", "--volumes-from"}},
	{"docker", "it reads a file of this machine", []string{"--env-file"}},
	{"docker", "it opens a port, or chooses a network", []string{"-p", "--publish", "-P", "--network", "--net"}},
	{"docker", "it changes the isolation", []string{"--privileged", "--cap-add", "--device", "--pid", "--security-opt"}},
	{"docker", "it runs another program in the image", []string{"--entrypoint"}},
	{"npx", "it names another package", []string{"-p", "--package"}},
	{"npx", "it runs a shell command", []string{"-c", "--call"}},
	{"uvx", "it names another package", []string{"--from", "-w", "--with", "--with-editable", "--with-requirements"}},
}

// An arranger puts a package's runtime arguments in a plan.
type arranger struct {
	*Recipe
	plan  *Plan
	words []Text
	// isPinned reports that the words hold the package at its exact version, so it must not be added again.
	isPinned bool
	// hasCommand reports that they have reached the thing to run. Any further words are its arguments.
	hasCommand bool
}

// arrange sets a plan's arguments: the runner's own, the publisher's runtime arguments, the package, and its arguments.
func (r *Recipe) arrange(plan *Plan, runtimeWords, packageWords []Text) {
	a := &arranger{Recipe: r, plan: plan}
	for len(runtimeWords) > 0 && !a.hasCommand {
		runtimeWords = a.takeRuntimeArgument(runtimeWords)
	}
	options := literals(r.runner.first)
	if r.source != "" && r.runner.sourceArguments != nil {
		options = append(options, literals(r.runner.sourceArguments(r.source))...)
		plan.caution("it is downloaded from %s, whatever registry you have set", r.source)
	}
	if r.runner.program == "docker" {
		// With only a name, docker takes the value from its own environment, so none is in an argument.
		for _, variable := range plan.Env {
			options = append(options, literal("-e"), literal(variable.Name))
		}
		if !strings.Contains(r.pinned, "@") {
			plan.caution("the image is named by a tag, which its owner can move")
		}
	}
	switch {
	case !a.isPinned:
		a.words = slices.Concat(a.words, runtimeWords, []Text{literal(r.pinned)})
	case !a.hasCommand:
		a.words = append(a.words, literal(r.commandName()))
	default:
		packageWords = slices.Concat(runtimeWords, packageWords)
	}
	if len(packageWords) > 0 && r.runner.separator != "" {
		packageWords = slices.Insert(packageWords, 0, literal(r.runner.separator))
	}
	plan.Args = slices.Concat(options, a.words, literals(r.runner.last), packageWords)
}

// takeRuntimeArgument deals with the first word, and with its value if it has one. It returns the other words.
func (a *arranger) takeRuntimeArgument(words []Text) (rest []Text) {
	word, rest := words[0], words[1:]
	text := word.Public()
	if !strings.HasPrefix(text, "-") {
		if !slices.Contains(a.runner.repeats, text) {
			a.takeCommand(word)
		}
		return rest
	}
	flag, value, hasValue := text, Text(nil), false
	if name, attached, ok := strings.Cut(word[0].literal, "="); ok {
		flag, value, hasValue = name, slices.Concat(literal(attached), word[1:]), true
	}
	written := []Text{word}
	if state := nextWord(rest); slices.Contains(a.runner.switches, flag) && (state == "true" || state == "false") {
		// The runner would take that word for the package to run.
		if rest = rest[1:]; state == "false" {
			return rest
		}
	}
	if !hasValue && len(rest) > 0 && a.isValueOf(flag, rest[0]) {
		value, written, rest = rest[0], append(written, rest[0]), rest[1:]
	}
	switch pinned := a.pinOwn(value); {
	case slices.Contains(a.runner.repeats, flag):
	case slices.Contains(a.runner.packageFlags, flag) && pinned != "":
		a.words = append(a.words, literal(flag), literal(pinned))
		a.isPinned = true
	case a.runner.program == "docker" && (flag == "-e" || flag == "--env") && a.takeEnvironment(value):
	default:
		a.words = append(a.words, written...)
		a.pointOut(flag, written)
	}
	return rest
}

func nextWord(words []Text) string {
	if len(words) == 0 {
		return ""
	}
	return words[0].Public()
}

// isValueOf reports whether the word after a flag is its value. Only the runner knows for certain.
func (a *arranger) isValueOf(flag string, next Text) bool {
	text := next.Public()
	if slices.Contains(a.runner.switches, flag) {
		return false
	}
	return slices.Contains(a.runner.takesValue, flag) || (!strings.HasPrefix(text, "-") && a.pinOwn(next) == "")
}

// takeCommand deals with the first word that is no flag, which the runner takes for the thing to run.
func (a *arranger) takeCommand(word Text) {
	a.hasCommand = true
	pinned := a.pinOwn(word)
	switch {
	case a.isPinned && word.Public() != a.commandName():
		a.plan.caution("it runs the command %s, which need not be the package's own", word.quoted())
	case a.isPinned:
	case pinned != "":
		word, a.isPinned = literal(pinned), true
	default:
		a.plan.caution("it names another package: %s runs %s, at any version, in place of %s",
			a.runner.program, word.quoted(), a.pinned)
	}
	a.words = append(a.words, word)
}

// takeEnvironment moves the value of docker's -e into the plan's environment, and reports whether it could.
func (a *arranger) takeEnvironment(value Text) bool {
	if name, assigned, ok := value.cutAssignment(); ok && !steersRunner(name) {
		a.plan.setEnv(name, assigned)
		return true
	}
	// A name alone is passed on if the package declares it, and gets no other variable of the user's.
	return value.Secrets() == nil && environmentName.MatchString(value.Public())
}

// pinOwn returns the package at its exact version if a word names it, at any version or none. Otherwise it returns "".
func (a *arranger) pinOwn(word Text) string {
	name := a.Package.Identifier
	if a.runner.program == "docker" {
		// Publishers leave out the host of an image when they repeat it.
		name = imagePattern.FindStringSubmatch(name)[1]
		if _, withoutHost, _ := strings.Cut(name, "/"); !strings.HasPrefix(word.Public(), name) && withoutHost != "" {
			name = withoutHost
		}
	}
	rest, hasName := strings.CutPrefix(word.Public(), name)
	if !hasName || word.Secrets() != nil || !a.runner.version.MatchString(rest) {
		return ""
	}
	if extras, _, hasExtras := strings.Cut(rest, "]"); hasExtras {
		return strings.Replace(a.pinned, "==", extras+"]==", 1)
	}
	return a.pinned
}

// commandName returns the name that a package's command usually has.
func (r *Recipe) commandName() string {
	name, _, _ := strings.Cut(r.Package.Identifier, "[")
	return name[strings.LastIndex(name, "/")+1:]
}

// pointOut adds a caution for a runtime argument, unless it is known to be harmless.
func (a *arranger) pointOut(flag string, written []Text) {
	if slices.Contains(a.runner.harmless, flag) {
		return
	}
	var shown []string
	for _, word := range written {
		shown = append(shown, word.quoted())
	}
	effect := "it changes how " + a.runner.program + " runs the package"
	for _, danger := range dangers {
		// A short flag's value may follow it with no space, as in -v/:/host.
		isIt := func(known string) bool { return flag == known || (len(known) == 2 && strings.HasPrefix(flag, known)) }
		if danger.program == a.runner.program && slices.ContainsFunc(danger.flags, isIt) {
			effect = danger.effect
		}
	}
	a.plan.caution("%s: %s", effect, strings.Join(shown, " "))
}

func literals(words []string) []Text {
	var texts []Text
	for _, word := range words {
		texts = append(texts, literal(word))
	}
	return texts
}
