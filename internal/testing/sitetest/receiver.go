package sitetest

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// WebhookSecret is a secret for tests.
const WebhookSecret = "whsec_" + "dGVzdHMgb25seSwgYW5kIG5vIHNlY3JldCBhdCBhbGw="

// A Receiver takes webhooks on loopback.
type Receiver struct {
	URL string

	mu     sync.Mutex
	answer func(r *http.Request, body []byte) int
	taken  map[string]string
}

// NewReceiver starts a receiver that takes everything.
func NewReceiver(t testing.TB) *Receiver {
	r := &Receiver{taken: map[string]string{}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.URL = server.URL + "/hook"
	return r
}

// Answer has a function choose each status. For 0 the connection is closed with no answer.
func (r *Receiver) Answer(answer func(r *http.Request, body []byte) int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

// Taken returns the body of each message that was answered with success, by its webhook-id.
func (r *Receiver) Taken() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.taken)
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	status := http.StatusNoContent
	if r.answer != nil {
		status = r.answer(request, body)
	}
	if err != nil || status == 0 {
		panic(http.ErrAbortHandler)
	}
	if status < http.StatusMultipleChoices {
		r.taken[request.Header.Get("Webhook-Id")] = string(body)
	}
	w.WriteHeader(status)
}
