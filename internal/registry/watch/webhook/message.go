package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/limit"
)

// Standard Webhooks gives these bounds on the bytes of a secret.
const minSecretBytes, maxSecretBytes = 24, 64

// A message is one event. Its JSON is the body of the request.
type message struct {
	id        string
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      any       `json:"data"`
}

func messageOf(change *ard.Change) message {
	// Standard Webhooks allows no hyphen in a type.
	return message{
		id: change.ID, Type: "entry." + strings.ReplaceAll(string(change.Kind), "-", "_"), Timestamp: change.At, Data: change,
	}
}

// readSecrets returns the keys in an environment variable. It may hold several, so that one can be replaced with no gap.
func readSecrets(variable string) (secrets [][]byte, err error) {
	const hint = `make one with: echo "whsec_$(openssl rand -base64 32)"`
	for text := range strings.FieldsSeq(os.Getenv(variable)) {
		secret, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(text, "whsec_"), "="))
		if err != nil || len(secret) < minSecretBytes || len(secret) > maxSecretBytes {
			return nil, fmt.Errorf("the variable %s must hold whsec_ and then %d to %d bytes in base64; %s",
				variable, minSecretBytes, maxSecretBytes, hint)
		}
		secrets = append(secrets, secret)
	}
	if secrets == nil {
		return nil, fmt.Errorf("the variable %s is not set; set it where placard starts, and %s", variable, hint)
	}
	return secrets, nil
}

// post sends a message once, and follows no redirect. With an error, it returns any wait that the receiver asked for.
func (s *Sender) post(ctx context.Context, m message) (retryAfter time.Duration, err error) {
	body, err := json.Marshal(m, json.Deterministic(true))
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, limit.WebhookTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	// A receiver compares this with its own clock.
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", m.id)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", s.sign(m.id+"."+timestamp+"."+string(body)))
	response, err := s.client.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	const maxAnswerBytes = 64 << 10
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswerBytes) // Reading it lets the connection be used again.
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fetch.RetryAfter(
				response,
			), fmt.Errorf(
				"it answered %d %s",
				response.StatusCode,
				http.StatusText(response.StatusCode),
			)
	}
	return 0, nil
}

// sign returns the value of the Webhook-Signature header.
func (s *Sender) sign(content string) string {
	signatures := make([]string, len(s.secrets))
	for i, secret := range s.secrets {
		mac := hmac.New(sha256.New, secret)
		mac.Write([]byte(content))
		signatures[i] = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	return strings.Join(signatures, " ")
}
