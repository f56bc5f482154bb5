package serverjson

import (
	"regexp"
	"strings"
)

var (
	// anyVersion has no operator, wildcard or space, and starts as no tag does.
	anyVersion = regexp.MustCompile(`^v?[0-9][0-9A-Za-z.!+_-]*$`)
	// npmVersion has all three numbers, since npm reads 1.2 as a range.
	npmVersion  = regexp.MustCompile(`^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$`)
	wildcard    = regexp.MustCompile(`^[^+-]*\.[xX](\.|$)`)
	imageDigest = regexp.MustCompile(`@sha256:[0-9a-f]{64}$`)
)

// IsPinned reports whether a package names one version, and not a range or a moving tag such as "latest".
// An image may have its version in its identifier, as a digest or a tag. A tag counts if it has a digit.
func IsPinned(registryType, identifier, version string) bool {
	switch registryType {
	case "npm":
		return npmVersion.MatchString(version)
	case "oci":
		_, tag, hasTag := strings.Cut(identifier[strings.LastIndexByte(identifier, '/')+1:], ":")
		if !hasTag {
			tag = version
		}
		isNumbered := strings.ContainsAny(tag, "0123456789") && !strings.ContainsAny(tag, "*^~<>= ")
		return (isNumbered && !strings.Contains(tag, Latest)) || imageDigest.MatchString(identifier)
	}
	return anyVersion.MatchString(version) && !wildcard.MatchString(version)
}

// packageNames has, for each type whose identifier becomes a word of a command, what it must look like.
// Runners also take a flag, a path, a URL or an alias in that place, and none of those is a package in a registry.
var packageNames = map[string]*regexp.Regexp{
	"npm":   regexp.MustCompile(`^(@[\w~][\w.~-]*/)?[A-Za-z0-9][\w.~-]*$`),
	"pypi":  regexp.MustCompile(`^[A-Za-z0-9][\w.-]*(\[[\w.,-]+\])?$`),
	"nuget": regexp.MustCompile(`^\w[\w.-]*$`),
	"oci":   regexp.MustCompile(`^[A-Za-z0-9][\w./:-]*(@sha256:[0-9a-f]{64})?$`),
}

// IsPackageName reports whether an identifier can be that of a package of a type. Any can, for a type that is never run.
func IsPackageName(registryType, identifier string) bool {
	pattern := packageNames[registryType]
	return pattern == nil || pattern.MatchString(identifier)
}
