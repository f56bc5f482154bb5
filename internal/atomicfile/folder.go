package atomicfile

import "os"

// IsSameFolder compares the folders themselves, so that neither a link nor the case of a name matters.
// A folder that does not exist is the same as no other.
func IsSameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
