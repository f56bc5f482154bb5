package importer

import "github.com/placard/placard/internal/format/ijson"

// withStringList returns object with one more member, unless the list is empty.
func withStringList(object ijson.Object, name string, list []string) ijson.Object {
	var items []ijson.Value
	for _, text := range list {
		items = append(items, ijson.String(text))
	}
	return withList(object, name, items)
}

// withList is like withStringList, for any values.
func withList(object ijson.Object, name string, items []ijson.Value) ijson.Object {
	if len(items) == 0 {
		return object
	}
	return object.With(name, ijson.Array(items))
}

// selectMembers returns those of the named members that an object has, in the order of names.
func selectMembers(object ijson.Object, names ...string) ijson.Object {
	var selected ijson.Object
	for _, name := range names {
		if value := object.Get(name); value.IsSet() {
			selected = selected.With(name, value)
		}
	}
	return selected
}

// redactStrings returns a value in which each string, at any depth, has been through redact.
func redactStrings(value ijson.Value, redact func(string) string) ijson.Value {
	switch {
	case value.IsString():
		return ijson.String(redact(value.Text()))
	case value.IsArray():
		var items []ijson.Value
		for _, item := range value.Items() {
			items = append(items, redactStrings(item, redact))
		}
		return ijson.Array(items)
	case value.IsObject():
		members := value.Object()
		for i, member := range members {
			members[i].Value = redactStrings(member.Value, redact)
		}
		return members.Value()
	}
	return value
}
