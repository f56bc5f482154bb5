package ijson

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Canonical returns the RFC 8785 form of v. It refuses a large number that the
// form would round, since two different documents would then share a signature.
func (v Value) Canonical() ([]byte, error) {
	if err := checkNumbers(v); err != nil {
		return nil, err
	}
	return jsontext.AppendFormat(nil, []byte(v),
		jsontext.CanonicalizeRawInts(true), jsontext.CanonicalizeRawFloats(true), jsontext.ReorderRawObjects(true),
		jsontext.AllowDuplicateNames(true)) // Parse has checked the names
}

// Canonical returns the RFC 8785 form of o.
func (o Object) Canonical() ([]byte, error) { return o.Value().Canonical() }

func checkNumbers(v Value) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(v), jsontext.AllowDuplicateNames(true))
	for first := true; first || dec.StackDepth() > 0; first = false {
		token, err := dec.ReadToken()
		if err != nil {
			return err
		}
		if token.Kind() == '0' && !survivesRounding(token.String()) {
			return fmt.Errorf("the number at %s is too large for RFC 8785 to keep exactly; write it as a string", dec.StackPointer())
		}
	}
	return nil
}

func survivesRounding(number string) bool {
	f, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return false
	}
	if math.Abs(f) < 1<<53 {
		return true
	}
	const longestDouble = 400 // digits; it also bounds the work below
	if len(number) > longestDouble {
		return false
	}
	written, ok := new(big.Rat).SetString(number)
	canonical, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'e', -1, 64))
	return ok && written.Cmp(canonical) == 0
}
