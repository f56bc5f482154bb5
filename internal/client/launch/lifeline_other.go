//go:build unix && !linux

package launch

import "os"

// killGroupWhenClosed does nothing, since only Linux can choose the signal that a closed pipe sends.
// Here, a server whose Placard is killed outright learns of it from the end of its input.
func killGroupWhenClosed(*os.File, int) {}
