package cli

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/placard/placard/internal/format/serverjson"
)

var bareWord = regexp.MustCompile(`^@?[\w-]+(/[\w-]+)?$`)

// withTargetHint adds to the error for a target that led nowhere, if the user may have meant a server in an MCP registry.
func withTargetHint(target string, err error) error {
	exit, hasStatus := errors.AsType[*exitError](err)
	if hasStatus && exit.status != exitNotFound {
		return err
	}
	var hint string
	switch {
	case bareWord.MatchString(target):
		hint = "To find a server in the MCP Registry, run: placard search " + target
	case hasStatus && serverjson.IsName(target):
		hint = "If that is a server's name in the MCP Registry, write " + serverjson.TargetPrefix + target
	default:
		return err
	}
	if hasStatus {
		return exitErrorf(exit.status, "%s\n%s", exit.message, hint)
	}
	return fmt.Errorf("%w\n%s", err, hint)
}
