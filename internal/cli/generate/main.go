// Command generate writes the command reference to the file that its argument names.
package main

import (
	"log"
	"os"

	"github.com/placard/placard/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FILE")
	}
	os.Clearenv() // Some flags take their defaults from the environment.
	//nolint:gosec // The developer names the file, and it is public.
	if err := os.WriteFile(os.Args[1], []byte(cli.CommandReference()), 0o644); err != nil {
		log.Fatal(err)
	}
}
