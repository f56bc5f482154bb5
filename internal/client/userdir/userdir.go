// Package userdir finds the folder that holds a user's settings, lock file, consents, sign-ins and log.
package userdir

import (
	"os"
	"path/filepath"
)

// Variable names another folder in place of the usual one.
const Variable = "PLACARD_HOME"

// Path returns the path of a file in the folder, or of the folder itself if name is empty.
func Path(name string) (string, error) {
	if folder := os.Getenv(Variable); folder != "" {
		return filepath.Join(folder, name), nil
	}
	folder, err := os.UserConfigDir()
	return filepath.Join(folder, "placard", name), err
}
