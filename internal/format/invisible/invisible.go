// Package invisible tells which characters can hide a message from a person, while a model still reads it.
package invisible

import "unicode"

const (
	brailleBlank = '\u2800'
	// These two choose how an emoji is drawn.
	textStyle, emojiStyle = '\ufe0e', '\ufe0f'
)

// Is reports whether a character is a control, or leaves no mark and is no ordinary space.
func Is(r rune) bool {
	return r == brailleBlank || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// IsSuspect is [Is] without the characters that ordinary text needs: the two joiners of Persian spelling and of emoji,
// and the two styles of an emoji.
func IsSuspect(r rune) bool {
	return Is(r) && r != textStyle && r != emojiStyle && !unicode.Is(unicode.Join_Control, r)
}
