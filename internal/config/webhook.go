package config

import (
	"strings"

	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/limit"
)

// A Webhook is a receiver of a registry's history. docs/watching.md describes each key.
type Webhook struct {
	yamlfile.Place `json:"-"`
	URL            string   `json:"url" short:"" like:"endpoint,to,address"`
	SecretEnv      string   `json:"secretEnv" like:"secret,tokenEnv,env,key"`
	Kinds          []string `json:"kinds" like:"events,types,kind,on"`
}

func (v *validator) checkWebhooks(r *Registry) {
	if len(r.Webhooks) > limit.Webhooks {
		v.Fail(r.Place, "webhooks", "there are more webhooks than the limit of %d; remove some", limit.Webhooks)
	}
	isListed := map[string]bool{}
	for _, w := range r.Webhooks {
		v.Require(w.Place, "secretEnv", w.SecretEnv, "WEBHOOK_SECRET")
		if err := CheckEnvName(w.SecretEnv); err != nil || strings.HasPrefix(w.SecretEnv, "whsec_") {
			v.Fail(w.Place, "secretEnv", "secretEnv takes the name of an environment variable, such as WEBHOOK_SECRET, "+
				"with no $, never the secret itself")
		}
		for _, kind := range w.Kinds {
			v.CheckOneOf(w.Place, "kinds", kind, ard.ChangeKinds...)
		}
		u, err := ParseTypedURL(w.URL, "https://hooks.example.com/placard")
		if err != nil {
			v.Fail(w.Place, "url", "%w", err)
			continue
		}
		w.URL = u.String()
		if isListed[w.URL] {
			v.Fail(w.Place, "url", "%s is listed twice; remove one", w.URL)
		}
		isListed[w.URL] = true
	}
}
