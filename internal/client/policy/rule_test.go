package policy

import "testing"

func TestAStarStandsForAnyText(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		isMatch       bool
	}{
		{"get", "get", true}, {"get", "get_all", false}, {"get_*", "get_a/b", true}, {"get_*", "forget_a", false},
		{"*_all", "get_all", true}, {"a*a", "a", false}, {"a*b*c", "abc", true}, {"a*b*c", "acb", false}, {"[a]?", "ab", false},
	} {
		if matchesPattern(c.pattern, c.name) != c.isMatch {
			t.Errorf("%q on %q is not %v", c.pattern, c.name, c.isMatch)
		}
	}
}
