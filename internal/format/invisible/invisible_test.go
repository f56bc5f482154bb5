package invisible

import (
	"strings"
	"testing"
)

func TestOrdinaryTextIsNotSuspect(t *testing.T) {
	for _, text := range []string{"Tides, 潮汐", "می\u200cخواهم", "☀\ufe0f 👩\u200d🔬", "no\u00a0break"} {
		if strings.ContainsFunc(text, IsSuspect) {
			t.Errorf("%+q is suspect", text)
		}
	}
}

func TestEachWayToHideTextIsSuspect(t *testing.T) {
	for _, r := range "\x1b\u200b\u202e\u2028\u2800\u3164\ufe00\U000e0041\U000e0100" {
		if !IsSuspect(r) {
			t.Errorf("%U is not suspect", r)
		}
	}
}
