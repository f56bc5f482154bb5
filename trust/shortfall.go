package trust

import "fmt"

// CodeDigestMismatch is the [Shortfall] code of an artifact that is not the one
// signed. A deploy may be under way, so fetch both once more before reporting it.
const CodeDigestMismatch = "digest-mismatch"

const (
	codeMalformed    = "malformed-signature"
	codeWrong        = "wrong-signature"
	codeExpired      = "expired"
	codeNotYetValid  = "not-yet-valid"
	codeNotListed    = "key-not-listed"
	codeNotAllowed   = "key-not-authorised"
	codeSubject      = "subject-mismatch"
	codeBadDigest    = "bad-digest"
	codeNoKeys       = "keys-unreachable"
	codeUnknownKey   = "unknown-key-format"
	codeNoArtifact   = "artifact-unreachable"
	codeUnknownHash  = "unknown-digest"
	codeProfile      = "unknown-profile"
	codeScheme       = "unknown-identity"
	codeNoPublisher  = "no-publisher"
	codeForeign      = "foreign-identity"
	codeForeignKeys  = "foreign-keys"
	codeNotServed    = "not-served"
	codeStopped      = "interrupted"
	codeIdentityOnly = "identity-only"
	codeWeakKey      = "weak-key"
	codeUncovered    = "uncovered-member"
	codeUnsigned     = "unsigned"
)

const signAgain = "sign it again with a listed key"

// causes gives each code's outcome, and what the publisher should do.
var causes = map[string]struct {
	outcome Outcome
	hint    string
}{
	codeMalformed:      {OutcomeFailed, signAgain + "; placard build writes every current form"},
	codeWrong:          {OutcomeFailed, "if the change is yours, " + signAgain},
	codeExpired:        {OutcomeFailed, signAgain},
	codeNotYetValid:    {OutcomeFailed, "check the clock of the machine that signs"},
	codeNotListed:      {OutcomeFailed, "list the key, or " + signAgain},
	codeNotAllowed:     {OutcomeFailed, "publish the key's public part only, for signing, and name it in assertionMethod"},
	codeSubject:        {OutcomeFailed, "if the change is yours, " + signAgain},
	codeBadDigest:      {OutcomeFailed, "use sha256: and 64 lowercase hex digits, then " + signAgain},
	CodeDigestMismatch: {OutcomeFailed, "serve the signed bytes unchanged, or hash the new artifact and sign again"},
	codeNoKeys:         {OutcomeUnverifiable, "serve the keys there, with no redirect to another host"},
	codeUnknownKey:     {OutcomeUnverifiable, "publish the key as a P-256 JWK"},
	codeNoArtifact:     {OutcomeUnverifiable, "serve the artifact at the entry's url"},
	codeUnknownHash:    {OutcomeUnverifiable, "use a sha256 digest"},
	codeProfile:        {OutcomeUnverifiable, "sign under the did-web-v1 profile"},
	codeScheme:         {OutcomeUnverifiable, "sign as did:web:<your domain>"},
	codeNoPublisher:    {OutcomeUnverifiable, "name the entry urn:air:<your domain>:<name>"},
	codeForeign:        {OutcomeUnverifiable, "sign with a key of the domain in the identifier"},
	codeForeignKeys:    {OutcomeUnverifiable, "list the key in your own /.well-known/jwks.json"},
	codeNotServed:      {OutcomeUnverifiable, "sign the entry's identifier and digest, so that it holds wherever it is listed"},
	codeStopped:        {OutcomeUnverifiable, "nothing; the reader should allow more time"},
	codeIdentityOnly:   {OutcomeGood, "sign the artifact's digest or the whole catalog; placard build does both"},
	codeWeakKey:        {OutcomeGood, "sign with a key in /.well-known/ of exactly the domain in the identifier"},
	codeUncovered:      {OutcomeGood, "add a signature over the card as served; placard build does"},
	codeUnsigned:       {OutcomeUnverifiable, "sign it; placard init and placard build do"},
}

func shortfall(code, format string, args ...any) Shortfall {
	return Shortfall{Code: code, Reason: fmt.Sprintf(format, args...), Hint: causes[code].hint}
}

// problem is a shortfall that ends a check. Nil means that the check passed.
func problem(code, format string, args ...any) *Shortfall {
	s := shortfall(code, format, args...)
	return &s
}

// stop records why e does not count.
func (e Evidence) stop(s *Shortfall) Evidence {
	e.Shortfall, e.Outcome, e.earns, e.Covers = *s, causes[s.Code].outcome, Unverifiable, nil
	if e.Outcome == OutcomeFailed {
		e.earns = Failed
	}
	return e
}

// weaken caps what e can earn, and keeps the first reason for it.
func (e *Evidence) weaken(code, format string, args ...any) {
	if !e.Weak {
		e.Weak, e.Shortfall = true, shortfall(code, format, args...)
	}
}
