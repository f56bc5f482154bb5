package yamlfile

import (
	"reflect"
	"strings"
	"sync"
)

// The struct tags that [Decode] understands beside json. Its comment describes them.
const (
	tagLike  = "like"
	tagShort = "short"
	tagKey   = "key"
	tagRest  = "rest"
	tagBlank = "blank"
)

// A field is a struct field that a YAML key can set.
type field struct {
	reflect.StructField
	key string
}

// visibleFieldsCache maps a reflect.Type to its []reflect.StructField.
var visibleFieldsCache sync.Map

// visibleFields returns the fields of a struct type, including those of embedded structs.
func visibleFields(t reflect.Type) []reflect.StructField {
	fields, ok := visibleFieldsCache.Load(t)
	if !ok {
		fields, _ = visibleFieldsCache.LoadOrStore(t, reflect.VisibleFields(t))
	}
	return fields.([]reflect.StructField)
}

// settableFields returns the fields of a struct type that have a name in their json tag.
func settableFields(t reflect.Type) []field {
	var fields []field
	for _, f := range visibleFields(t) {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if key != "" && key != "-" {
			fields = append(fields, field{StructField: f, key: key})
		}
	}
	return fields
}

// fieldWithTag returns the index of the first field of t that has a tag. It returns nil if there
// is none, or if t is not a struct.
func fieldWithTag(t reflect.Type, tag string) []int {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, f := range visibleFields(t) {
		if _, ok := f.Tag.Lookup(tag); ok {
			return f.Index
		}
	}
	return nil
}
