//go:build interop

package interop

import (
	"bytes"
	"context"
	"crypto"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"
	"github.com/go-jose/go-jose/v4"

	. "github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/trust"
)

// write writes content to a file, and returns the file's path.
func write(t *testing.T, path string, content any) string {
	t.Helper()
	must(0, os.MkdirAll(filepath.Dir(path), 0o750))
	must(0, os.WriteFile(path, Bytes(content), 0o600))
	return path
}

func TestManifestsVerifyWithJoseAndCanonicalize(t *testing.T) {
	site := build(t, "")
	path := site + "/.well-known/ai-catalog.json"
	if output, ok := run(t, "node", "js/manifests.mjs", site); !ok || output != "S1 10\nS3 10\nS4 8\nC4 1\n" {
		t.Fatal(output)
	}
	write(t, path, bytes.Replace(must(os.ReadFile(path)), []byte("SOC2-Type2"), []byte("SOC2-Type3"), 1))
	if output, ok := run(t, "node", "js/manifests.mjs", site); ok || !strings.Contains(output, "signature verification failed") {
		t.Fatalf("a changed manifest gave %s", output)
	}
}

// An sdk signs and verifies agent cards, all given as files.
type sdk struct {
	sign   func(t *testing.T, card, privateJWK string) []byte
	verify func(t *testing.T, card, jwks string) bool
}

// scriptedSDK returns an SDK that is driven by a script, which the named interpreter runs.
func scriptedSDK(name, script string) sdk {
	return sdk{
		sign: func(t *testing.T, card, privateJWK string) []byte {
			output, ok := run(t, name, script, "sign", card, privateJWK)
			if !ok {
				t.Fatal(output)
			}
			return []byte(output)
		},
		verify: func(t *testing.T, card, jwks string) bool {
			output, ok := run(t, name, script, "verify", card, jwks)
			if !ok {
				t.Fatal(output)
			}
			return strings.HasSuffix(output, "accepted\n")
		},
	}
}

var goSDK = sdk{
	sign: func(t *testing.T, card, privateJWK string) []byte {
		var key jose.JSONWebKey
		var members J
		raw := must(os.ReadFile(card))
		must(0, json.Unmarshal(must(os.ReadFile(privateJWK)), &key))
		must(0, json.Unmarshal(raw, &members))
		signer := must(a2acrypto.NewSigner(a2acrypto.SignerConfig{PrivateKey: key.Key.(crypto.Signer), KeyID: key.KeyID}))
		return Bytes(members.With("signatures", []any{must(signer.Sign(t.Context(), raw))}))
	},
	verify: func(t *testing.T, card, jwks string) bool {
		var keys jose.JSONWebKeySet
		var signed struct{ Signatures []*a2a.AgentCardSignature }
		raw := must(os.ReadFile(card))
		must(0, json.Unmarshal(must(os.ReadFile(jwks)), &keys))
		must(0, json.Unmarshal(raw, &signed))
		verifier := a2acrypto.NewVerifier(a2acrypto.VerifierConfig{KeyResolver: a2acrypto.KeyResolverFunc(
			func(_ context.Context, kid string) (crypto.PublicKey, error) { return keys.Key(kid)[0].Key, nil })})
		return slices.ContainsFunc(signed.Signatures, func(s *a2a.AgentCardSignature) bool {
			return verifier.Verify(t.Context(), raw, s) == nil
		})
	},
}

var sdks = map[string]sdk{
	"Go":         goSDK,
	"JavaScript": scriptedSDK("node", "js/a2a.mjs"),
	"Python":     scriptedSDK(pythonProgram, "python/a2a_card.py"),
}

var (
	// Every SDK signs the same bytes for this card.
	portable = AgentCard("https://example.com/a2a").
			With("description", "Marées \u2028 🌊", "provider", J{"organization": "O", "url": "https://example.com"})

	// The SDKs sign different bytes for each of these.
	defaults = portable.With("capabilities", J{
		"extensions": []J{{"uri": "urn:x", "required": false, "params": J{"n": 1e-7, "empty": "", "list": []int{}}}},
	})
	bearer = portable.With(
		"securitySchemes", J{"k": J{"httpAuthSecurityScheme": J{"scheme": "bearer"}}},
		"securityRequirements", []J{{"schemes": J{"k": J{"list": []int{}}}}})
	bothVersions = portable.With("url", "https://example.com/old", "protocolVersion", "0.3.0")
)

func TestOurCardsVerifyInEachSDK(t *testing.T) {
	var more string
	folder := t.TempDir()
	for name, card := range map[string]J{
		"portable":  portable,
		"defaults":  defaults,
		"bearer":    bearer,
		"two-faced": bothVersions,
		"bare":      portable.With("capabilities", J{}),
	} {
		more += "  - {name: " + name + ", a2a: " + write(t, filepath.Join(folder, name), card) + "}\n"
	}
	site := build(t, more)
	for name, s := range sdks {
		t.Run(name, func(t *testing.T) {
			for _, card := range []string{"pilot", "portable", "defaults", "bearer", "two-faced", "bare"} {
				if !s.verify(t, site+"/ard/"+card+"/agent-card.json", site+"/.well-known/jwks.json") {
					t.Errorf("it refuses %s", card)
				}
			}
			changed := bytes.Replace(must(os.ReadFile(site+"/ard/portable/agent-card.json")), []byte("/a2a"), []byte("/evil"), 1)
			if s.verify(t, write(t, t.TempDir()+"/card", changed), site+"/.well-known/jwks.json") {
				t.Error("it accepts a changed card")
			}
		})
	}
}

func TestEachSDKsCardsVerifyHere(t *testing.T) {
	key := NewKey("example.com")
	site := t.TempDir()
	private := write(t, t.TempDir()+"/key", jose.JSONWebKey{Key: key.Private, KeyID: "k", Algorithm: "ES256"})
	key.ID = "k"
	write(t, site+"/.well-known/jwks.json", key.JWKS())
	status := func(t *testing.T, card []byte) trust.Status {
		write(t, site+"/card.json", card)
		return verify(t, "https://example.com/card.json", site).Entries[0].Status
	}
	for name, s := range sdks {
		t.Run(name, func(t *testing.T) {
			// The other two SDKs leave a scopeless requirement and a 0.3 address unsigned.
			partial := trust.Identity
			if name == "Go" {
				partial = trust.Verified
			}
			for i, c := range []struct {
				card J
				want trust.Status
			}{{portable, trust.Verified}, {defaults, trust.Verified}, {bearer, partial}, {bothVersions, partial}} {
				signed := s.sign(t, write(t, t.TempDir()+"/card", c.card), private)
				if got := status(t, signed); got != c.want {
					t.Errorf("card %d is %s, want %s", i, got, c.want)
				}
				if got := status(t, bytes.Replace(signed, []byte("/a2a"), []byte("/evil"), 1)); got != trust.Failed {
					t.Errorf("card %d, changed, is %s", i, got)
				}
			}
		})
	}
}
