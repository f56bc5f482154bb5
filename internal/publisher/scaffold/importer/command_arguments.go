package importer

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/ijson"
)

// A packageWriter turns the words of a command into a package's inputs. What is only the
// publisher's own, which is a secret or a path on this machine, becomes something that each user gives.
type packageWriter struct {
	*Importer
	secrets []string
	// inputNames are those that have been given out, since a user gives each input by its name.
	inputNames []string
}

// arguments returns an argument for each word. Every one is positional, since only the
// program knows which flags take a value, and so the command that a user runs has the same words.
func (w *packageWriter) arguments(words []string) []ijson.Value {
	var arguments []ijson.Value
	previous := ""
	for _, word := range words {
		arguments = append(arguments, w.argument(previous, word))
		previous = word
	}
	return arguments
}

func (w *packageWriter) argument(previous, word string) ijson.Value {
	// The user's part is the whole word, or the value in --flag=value.
	flag, prefix, own, suffix := previous, "", word, ""
	if name, value, hasValue := strings.Cut(word, "="); hasValue && strings.HasPrefix(name, "-") {
		flag, prefix, own = name, name+"=", value
	}
	if !strings.HasPrefix(flag, "-") || strings.Contains(flag, "=") {
		flag = ""
	}
	if config.ArgumentHoldsSecret(previous, word) || slices.Contains(w.secrets, own) {
		w.secrets = append(w.secrets, own)
		name := w.uniqueInputName(flag, "secret")
		w.addNote("an argument seems to be a secret, so each user gives their own as %q", name)
		return argumentWithInput(prefix, name, "", requiredInput(true))
	}
	if colon := strings.LastIndex(own, ":/"); colon > 1 && (flag == "-v" || flag == "--volume") {
		own, suffix = own[:colon], own[colon:]
	}
	if !isLocalPath(own) {
		return ijson.String(word)
	}
	name := w.uniqueInputName(flag, "path")
	w.addNote("%.200q is a path on this machine, so each user gives their own as %q", own, name)
	return argumentWithInput(prefix, name, suffix, requiredInput(false).WithText("format", "filepath"))
}

// argumentWithInput returns an argument that has a user's input between two fixed texts, which may be empty.
func argumentWithInput(prefix, name, suffix string, input ijson.Object) ijson.Value {
	if prefix == "" && suffix == "" {
		return slices.Concat(ijson.Object{}.WithText("valueHint", name), input).Value()
	}
	variables := ijson.Object{}.With(name, input.Value())
	return ijson.Object{}.WithText("value", prefix+"{"+name+"}"+suffix).With("variables", variables.Value()).Value()
}

// uniqueInputName returns a name that is made from a long flag's, or else from fallback.
func (w *packageWriter) uniqueInputName(flag, fallback string) string {
	if !strings.HasPrefix(flag, "--") {
		flag = ""
	}
	base := cmp.Or(strings.Trim(notInNamePattern.ReplaceAllString(strings.ToLower(flag), "_"), "_"), fallback)
	name := base
	for n := 2; slices.Contains(w.inputNames, name); n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	w.inputNames = append(w.inputNames, name)
	return name
}

// isLocalPath reports whether a word is written as a path, and names something on this machine.
func isLocalPath(word string) bool {
	isWrittenAsPath := filepath.IsAbs(word) || strings.HasPrefix(word, ".")
	_, err := os.Stat(word)
	return isWrittenAsPath && err == nil
}
