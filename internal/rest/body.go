package rest

import (
	"encoding"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/internal/fault"
	"github.com/placard/placard/internal/gate"
	"github.com/placard/placard/internal/ijson"
	"github.com/placard/placard/internal/profile"
)

// strict refuses what would otherwise be dropped in silence: a misspelt member, and null.
var strict = json.JoinOptions(json.RejectUnknownMembers(true), json.WithUnmarshalers(json.JoinUnmarshalers(
	// As in JSON Merge Patch, null removes the one member that a profile can be without.
	json.UnmarshalFromFunc(func(dec *jsontext.Decoder, agent **profile.Agent) error {
		if dec.PeekKind() != 'n' {
			return errors.ErrUnsupported
		}
		*agent = new(profile.Agent)
		return dec.SkipValue()
	}),
	json.UnmarshalFromFunc(func(dec *jsontext.Decoder, _ any) error {
		if dec.PeekKind() != 'n' {
			return errors.ErrUnsupported
		}
		_ = dec.SkipValue() // the body has been parsed once
		return fault.Invalid(fieldOf(dec.StackPointer()), "cannot be null; leave it out, or give it a value")
	}),
)))

// readBody asks for no Content-Type: no cookie counts here, and curl -d sends a form's.
func readBody(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := gate.Body(w, r)
	if err != nil {
		return err
	}
	value, err := ijson.Parse(ijson.Text(body))
	if syntax, ok := errors.AsType[*ijson.SyntaxError](err); ok {
		return fault.Invalid(fieldOf(jsontext.Pointer(syntax.Pointer)), "is not JSON, at %.200v", err)
	}
	if !value.IsObject() {
		return fault.Invalid("body", "must be a JSON object")
	}
	err = json.Unmarshal(value, into, strict)
	if ours, ok := errors.AsType[*fault.Error](err); ok {
		return ours
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, json.ErrUnknownName):
		return fault.Invalid(fieldOf(semantic.JSONPointer), "is not known here; use %s", strings.Join(membersOf(semantic.GoType), ", "))
	}
	return fault.Invalid(fieldOf(semantic.JSONPointer), "must be %s", kindOf(semantic.GoType))
}

// fieldOf writes /skills/0/name as skills[0].name.
func fieldOf(pointer jsontext.Pointer) string {
	var field string
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil && field != "" {
			field += "[" + token + "]"
		} else {
			field += "." + token
		}
	}
	if field == "" {
		return "body"
	}
	return strings.ToValidUTF8(field[1:min(len(field), 200)], "")
}

func membersOf(t reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}

func kindOf(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Int:
		return "a whole number"
	case kind == reflect.Slice:
		return "an array"
	}
	return "an object"
}
