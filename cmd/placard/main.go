// Placard publishes, discovers and verifies services for AI agents.
package main

import (
	"os"

	"github.com/placard/placard/internal/cli"
)

func main() { os.Exit(cli.Main()) }
