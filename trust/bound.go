package trust

import "slices"

// CheckBoundFile compares a file with the digest by which an entry's card binds it. name says what the file is,
// such as "server.json". fetch is called only if the digest is acceptable.
//
// It returns the file's content if that matches, and otherwise why the file must not be used. Where the verdict covers
// the card, the publisher has signed the digest too, so a wrong file or a bad digest also changes v to [Failed].
// A file that is out of reach leaves v as it is, since the card is still the one that was signed.
func (v *Verdict) CheckBoundFile(name, digest string, fetch func() ([]byte, error)) ([]byte, *Shortfall) {
	content, problem := checkBoundFile(name, digest, fetch)
	if isFailure(problem) && slices.Contains(v.Covers, PartArtifact) {
		v.failArtifact(problem)
	}
	return content, problem
}

func checkBoundFile(name, digest string, fetch func() ([]byte, error)) ([]byte, *Shortfall) {
	if _, _, problem := parseDigest(digest); problem != nil {
		return nil, problemf(problem.Code, "the card binds a %s, but %s", name, problem.Reason)
	}
	content, err := fetch()
	if err != nil {
		return nil, &Shortfall{
			Code:   CodeArtifactUnreachable,
			Reason: "the " + name + " that the card binds is out of reach: " + err.Error(),
			Hint:   "serve it at the url that the card gives",
		}
	}
	if err := (&Artifact{body: content}).CheckDigest(digest); err != nil {
		return nil, problemf(CodeDigestMismatch, "the %s is not the one that the card binds: %v", name, err)
	}
	return content, nil
}

// failArtifact rejects each of the publisher's signatures that covers the artifact, and fails the verdict with them.
func (v *Verdict) failArtifact(problem *Shortfall) {
	signatures := slices.Clone(v.Signatures)
	for i, e := range signatures {
		if e.Role == RolePublisher && slices.Contains(e.Covers, PartArtifact) {
			signatures[i] = e.rejected(problem)
		}
	}
	*v = Verdict{Status: Failed, Covers: []Part{}, Shortfall: *problem, Signatures: signatures, Skipped: v.Skipped}
}
