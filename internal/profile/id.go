package profile

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

var idPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

// isID reports whether text has the form of a profile's id.
func isID(text string) bool { return idPattern.MatchString(text) }

// newID returns a profile id that is made from a title and a random suffix.
func newID(title string) string { return idWithSuffix(title, rand.Text()) }

// repeatableID returns the same id whenever it is given the same title and parts, one of which must be random.
func repeatableID(title string, parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", title, parts))
	return idWithSuffix(title, base32.StdEncoding.EncodeToString(sum[:]))
}

func idWithSuffix(title, suffix string) string {
	const maxSlugLength, suffixLength = 24, 8
	return cmp.Or(slugify(title, maxSlugLength), "agent") + "-" + strings.ToLower(suffix[:suffixLength])
}

var (
	accentsAndApostrophes = regexp.MustCompile(`[\pM'’]`)
	nonAlphanumerics      = regexp.MustCompile(`[^a-z0-9]+`)
)

// slugify reduces text to lower-case ASCII letters and digits, with hyphens between the words. The result can be empty.
func slugify(text string, maxLength int) string {
	text = accentsAndApostrophes.ReplaceAllString(norm.NFKD.String(text), "")
	text = nonAlphanumerics.ReplaceAllString(strings.ToLower(text), "-")
	text = strings.TrimLeft(text, "-")
	return strings.TrimRight(text[:min(len(text), maxLength)], "-")
}
