package config

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
)

// Everything in placard.yaml is published, so a credential written there is leaked. The checks in
// this file catch the usual mistakes, but they cannot recognize every secret.

// These messages complete a sentence that starts with the name of a key.
const (
	messageSecretInURL = "seems to hold a password or a key, which would be published; remove it, " +
		"or in an MCP url write a {variable} in its place"
	messageNoExpansion = "holds ${…}, but the environment is not read, since all of this file is published; " +
		"write the value, or in an MCP url or header a {variable}"
)

var (
	// secretNamePattern matches the name of a header, a variable or a query parameter that usually holds a secret.
	secretNamePattern = regexp.MustCompile(`(?i)(^|[^a-z])(key|auth|pat|pwd|sig|jwt)$|authorization|cookie|` +
		`(api|access|private|secret|subscription|license).?key|token|secret|passw|credential|signature`)
	// secretValuePattern matches a JWT, or a token that starts with the prefix of a well-known issuer.
	secretValuePattern = regexp.MustCompile(`(^|[^a-zA-Z0-9_-])(` +
		`(sk|pk|rk)[-_](live|test|proj|ant)[-_][\w-]{8,}|sk[-_][a-zA-Z0-9]{16,}|` +
		`gh[pousr]_\w{16,}|github_pat_\w{16,}|plk_\w{16,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|` +
		`AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.)`)
	// authorizationPattern matches the value of an Authorization header.
	authorizationPattern = regexp.MustCompile(`(?i)^(bearer|basic)\s+\S`)
	// authSchemePattern matches the harmless text, such as "Bearer", that may precede a variable in a secret header.
	authSchemePattern = regexp.MustCompile(`^[a-zA-Z_-]{0,20}[ =]?$`)
)

// URLHoldsSecret reports whether a URL seems to have a credential in it.
func URLHoldsSecret(u *url.URL) bool {
	for name, values := range u.Query() {
		if secretNamePattern.MatchString(name) && values[0] != "" && values[0] != Placeholder {
			return true
		}
	}
	return u.User != nil || secretValuePattern.MatchString(u.String())
}

// HoldsSecret reports whether text, the value of the named header or variable, seems to hold a
// credential. isSecret is what the publisher declared about the value, or nil.
func HoldsSecret(name string, isSecret *bool, text string) bool {
	literal := serverJSONVariablePattern.ReplaceAllString(text, "")
	hasVariables := literal != text

	// Text that is plainly a credential counts as one, whatever was declared.
	if secretValuePattern.MatchString(literal) || (!hasVariables && authorizationPattern.MatchString(text)) {
		return true
	}

	isMeantForSecret := secretNamePattern.MatchString(name)
	if isSecret != nil {
		isMeantForSecret = *isSecret
	}
	if !isMeantForSecret {
		return false
	}
	if !hasVariables {
		return text != ""
	}
	return !authSchemePattern.MatchString(strings.TrimRight(literal, " :"))
}

// IsSecretName reports whether the name of a variable or a flag suggests that its value is a secret.
func IsSecretName(name string) bool { return secretNamePattern.MatchString(name) }

// ArgumentHoldsSecret reports whether a word of a command seems to hold a credential. It may do so
// by itself, as the value in NAME=value, or as the value of the flag in the previous word.
func ArgumentHoldsSecret(previous, word string) bool {
	name, value, hasName := strings.Cut(word, "=")
	if last := strings.ToLower(cmp.Or(value, word)); last == "true" || last == "false" {
		return false // It is a switch, as in --auth=false.
	}
	if hasName && !strings.Contains(name, "/") && (HoldsSecret(name, nil, value) || isURLWithSecret(value)) {
		return true
	}
	// A header is often given as one word.
	if name, value, hasName := strings.Cut(word, ":"); hasName && headerNamePattern.MatchString(name) &&
		!strings.HasPrefix(value, "//") && HoldsSecret(name, nil, strings.TrimSpace(value)) {
		return true
	}
	flag := ""
	if strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") && !strings.HasPrefix(word, "-") {
		flag = previous
	}
	return HoldsSecret(flag, nil, word) || isURLWithSecret(word)
}

var headerNamePattern = regexp.MustCompile(`^[a-zA-Z][\w-]*$`)

// isURLWithSecret reports whether text is a URL, of any scheme and perhaps with variables, that holds a password or a key.
func isURLWithSecret(text string) bool {
	withoutPort := variablePortPattern.ReplaceAllString(text, "$1")
	u, err := url.Parse(serverJSONVariablePattern.ReplaceAllString(withoutPort, Placeholder))
	if err != nil || u.Host == "" {
		return false
	}
	// A database's URL often has a user's name alone.
	if password, _ := u.User.Password(); password == "" || password == Placeholder {
		u.User = nil
	}
	return URLHoldsSecret(u)
}

// variablePortPattern matches a port that is a variable, and captures what follows it.
var variablePortPattern = regexp.MustCompile(`:\{[\w-]+\}(/|\?|$)`)

var (
	// plainValue matches what is surely no secret in a query, and tokenLike what may be one in a path.
	plainValue = regexp.MustCompile(`^(\d{0,4}|[a-z]{1,15}([,_.-][a-z]{1,15})*)$`)
	tokenLike  = regexp.MustCompile(`[\w=+%-]{16,}`)
)

// URLMayHoldSecret is [URLHoldsSecret] for where a false alarm costs little. It also counts anything that is not a plain word.
func URLMayHoldSecret(u *url.URL) bool {
	query, err := url.ParseQuery(u.RawQuery)
	mayHoldSecret := u.User != nil || u.Fragment != "" || err != nil
	for name, values := range query {
		isPlain := plainValue.MatchString(name) && plainValue.MatchString(strings.Join(values, ","))
		mayHoldSecret = mayHoldSecret || !isPlain || credentialWord.MatchString(name)
	}
	for _, part := range tokenLike.FindAllString(u.EscapedPath(), -1) {
		mayHoldSecret = mayHoldSecret || !plainValue.MatchString(part)
	}
	return mayHoldSecret
}

var credentialWord = regexp.MustCompile(`(?i)auth|bearer|cookie|credential|key|pass|secret|session|sig|token`)

// MayBeSecretName is [IsSecretName] for where a false alarm costs little.
func MayBeSecretName(name string) bool { return credentialWord.MatchString(name) }
