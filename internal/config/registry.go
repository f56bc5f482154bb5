package config

import (
	"cmp"
	"time"

	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/limit"
)

// Registry is the section that turns on crawling and search. docs/registry.md describes each key.
type Registry struct {
	yamlfile.Place    `json:"-"`
	Sources           []*Source  `json:"sources" like:"sites,domains,seeds,catalogs"`
	Upstreams         []*Target  `json:"upstreams" like:"peers,federation,registries"`
	RateLimit         *Count     `json:"rateLimit"`
	Access            string     `json:"access" like:"auth,private,public"`
	MCPRegistryAccess string     `json:"mcpRegistryAccess" like:"mcpAccess,serversAccess,openMcpRegistry"`
	OIDC              *OIDC      `json:"oidc" like:"oauth,issuer"`
	Approval          string     `json:"approval" like:"approvals,approve,review,requireApproval,moderation" blank:"required or none"`
	Every             Period     `json:"every" like:"interval,crawlEvery,refresh"`
	KeepStale         Period     `json:"keepStale" like:"staleAfter,expires,ttl"`
	Probe             Period     `json:"probe" like:"probes,probeEvery,healthCheck,live"`
	Webhooks          []*Webhook `json:"webhooks" like:"webhook,hooks,notify,notifications"`
	CrawlMemory       Size       `json:"crawlMemory" like:"memory,maxMemory,memoryLimit,budget"`
	Model             string     `json:"model" like:"embedding"`
	TakeRequests      bool       `json:"takeRequests" like:"submissions,submit,allowSubmissions,requests"`
}

// RegistryName is the last part of the identifier under which a site lists its own registry.
const RegistryName = "registry"

// AccessKeys is the value of "access" that restricts a registry to callers who have a credential.
const AccessKeys = "keys"

// ApprovalRequired is the value of "approval" that lists only what an operator has approved.
const ApprovalRequired = "required"

const (
	defaultCrawlInterval = Period(time.Hour)
	defaultKeepStale     = Period(7 * 24 * time.Hour)
)

// NewRegistry returns the settings of an empty registry section.
func NewRegistry() *Registry {
	r := new(Registry)
	r.setDefaults()
	return r
}

func (r *Registry) setDefaults() {
	r.RateLimit = cmp.Or(r.RateLimit, new(Count(limit.SearchRate)))
	r.Every = cmp.Or(r.Every, defaultCrawlInterval)
	r.KeepStale = cmp.Or(r.KeepStale, defaultKeepStale)
	r.CrawlMemory = cmp.Or(r.CrawlMemory, limit.CrawlMemory)
}

func (v *validator) checkRegistry(r *Registry) {
	r.setDefaults()
	if r.CrawlMemory < limit.MinCrawlMemory {
		v.Fail(r.Place, "crawlMemory", "crawlMemory must be at least %s", Size(limit.MinCrawlMemory))
	}
	v.CheckOneOf(r.Place, "access", r.Access, "public", AccessKeys)
	v.CheckOneOf(r.Place, "mcpRegistryAccess", r.MCPRegistryAccess, "public", AccessKeys)
	if r.OIDC != nil {
		v.checkOIDC(r.OIDC)
	}
	if r.OIDC != nil && v.site.Profiles != nil {
		v.Fail(r.Place, "oidc", `profiles and the registry share their accounts; put "oidc" under "profiles", and it serves both`)
	}
	v.checkWebhooks(r)
	v.CheckOneOf(r.Place, "approval", r.Approval, ApprovalRequired, "none")
	r.Sources = v.checkSources(r.Sources)
	r.Upstreams = NormalizeTargets(&v.ErrorList, r.Upstreams, RegistryURL)
	if len(r.Upstreams) > limit.Upstreams {
		v.Fail(r.Place, "upstreams", "there are more upstreams than the limit of %d; remove some", limit.Upstreams)
	}
}

// checkRegistryNameIsFree refuses a resource that has the identifier of the registry's own entry.
func (v *validator) checkRegistryNameIsFree(resources []*Resource) {
	for _, r := range resources {
		if urn.Equal(r.Identifier, v.site.identifierFor(RegistryName)) {
			v.Fail(r.Place, "name", "the registry lists itself as %q; rename this resource, or remove it", RegistryName)
		}
		v.checkRegistryNameIsFree(r.Resources)
	}
}
