package build

import (
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/publisher/sign"
)

// DraftWithPrivate is [Project.Draft] for a server, which can keep a resource from those who may not see it.
// It also makes [Draft.Private].
func (p *Project) DraftWithPrivate(base string, signer *sign.Signer) (*Draft, error) {
	b := p.newBuilder(base, signer)
	public, private := splitPrivate(p.Config.Resources)
	if err := b.buildPublic(public); err != nil || private == nil {
		return &b.Draft, err
	}
	// The public part is finished first, so that not even its paths depend on what is private.
	publicDraft := b.Draft
	b.Draft = Draft{Warnings: publicDraft.Warnings}
	b.isPrivate = true
	if err := b.build(private); err != nil {
		return nil, err
	}
	publicDraft.Private, publicDraft.Warnings = &b.Draft, b.Warnings
	return &publicDraft, b.checkNoPrivateKeys(b.Files)
}

// splitPrivate takes the private resources out of a tree, which it leaves unchanged. All that is nested in a private
// resource is private. A nested catalog that has nothing public left is dropped, since its name would tell of the rest.
func splitPrivate(resources []*config.Resource) (public, private []*config.Resource) {
	for _, r := range resources {
		switch {
		case r.Private:
			private = append(private, r)
		case r.Resources == nil:
			public = append(public, r)
		default:
			publicChildren, privateChildren := splitPrivate(r.Resources)
			private = append(private, privateChildren...)
			if publicChildren != nil {
				parent := *r
				parent.Resources = publicChildren
				public = append(public, &parent)
			}
		}
	}
	return public, private
}
