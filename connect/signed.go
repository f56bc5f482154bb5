package connect

import (
	"context"
	"fmt"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/format/definition"
)

// signsDefinitions reports whether the publisher has signed the tools of what will run.
// A package that is kept at an older version is not the one that today's card describes.
func (s *Service) signsDefinitions() bool { return s.Entry.SignsDefinitions() && !s.isKeptPackage }

// signedDifferences says which of a live server's definitions the publisher did not sign. One that is missing is
// no difference, since a server may show each user only some.
func (s *Service) signedDifferences(ctx context.Context, live *dial.Session, recording *dial.Recording) []string {
	offered, err := recording.Finish(ctx, live)
	if s.Entry.Definitions == nil {
		return []string{"its publisher has signed its tools, but that list could not be fetched and checked"}
	}
	differences := describeUnsigned(s.Entry.Definitions, offered)
	if err != nil {
		differences = append(differences, "its prompts could not be listed, and so were not compared with the signed ones")
	}
	return differences
}

func describeUnsigned(signed, offered *catalog.Definitions) (differences []string) {
	const maxDifferences = 20
	for _, change := range definition.Compare(definition.All(signed), definition.All(offered)) {
		switch {
		case change.After.JSON == nil:
		case len(differences) == maxDifferences:
			return append(differences, "still more tools or prompts are not as its publisher signed them")
		case change.Kind == definition.Instructions:
			differences = append(differences, "the instructions differ from those that its publisher signed")
		case change.Before.JSON == nil:
			differences = append(differences,
				fmt.Sprintf("the %s %.128q is not among those that its publisher signed", change.Kind, change.Name))
		default:
			differences = append(differences,
				fmt.Sprintf("the %s %.128q differs from the one that its publisher signed", change.Kind, change.Name))
		}
	}
	return differences
}
