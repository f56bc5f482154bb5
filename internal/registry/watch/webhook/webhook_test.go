package webhook_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/placard/placard/internal/backend/feeds"
	"github.com/placard/placard/internal/backend/history"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/registry/watch/webhook"
	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/trust"
)

// A fixture is a store and a sender, with a clock that only a test moves.
type fixture struct {
	*Receiver
	t      *testing.T
	db     *store.Store
	sender *webhook.Sender
	now    time.Time
	log    bytes.Buffer
}

func newFixture(t *testing.T, database string, kinds ...string) *fixture {
	t.Setenv("SECRET", WebhookSecret)
	f := &fixture{Receiver: NewReceiver(t), t: t, db: Must(store.Open(t.Context(), database)), now: time.Now()}
	t.Cleanup(func() { _ = f.db.Close() })
	settings := &config.Webhook{URL: f.URL, SecretEnv: "SECRET", Kinds: kinds}
	shared := webhook.Config{Store: f.db, Log: slog.New(slog.NewTextHandler(&f.log, nil)), Now: func() time.Time { return f.now }}
	f.sender = Must(webhook.NewSender(shared, settings))
	f.list("before.example", 1, "1") // A webhook is not given what came before it.
	Must(0, webhook.Keep(t.Context(), f.db, []*config.Webhook{settings}, f.now))
	return f
}

// list has a source list some entries, all at one version.
func (f *fixture) list(source string, entries int, version string) {
	set := listing.Set{}
	for i := range entries {
		entry := Entry(source, fmt.Sprint("e", i)).With("version", version)
		set[listing.Name(entry["identifier"].(string), version)] = &listing.Listing{
			Entry: Bytes(entry), Verification: listing.Verification{Status: trust.Unsigned, ServedBy: source, ListedBy: source},
		}
	}
	ctx, feed := f.t.Context(), store.Feed{Name: source, Group: store.CrawledFeeds, CheckedAt: f.now}
	Must(0, f.db.Write(ctx, func(tx store.Tx) error { return feeds.Replace(ctx, tx, feed, set) }))
}

// deliverFor lets some time pass, and delivers at each step of it.
func (f *fixture) deliverFor(length, step time.Duration) {
	for end := f.now.Add(length); f.now.Before(end); f.now = f.now.Add(step) {
		Must(0, f.sender.Deliver(f.t.Context()))
	}
}

func (f *fixture) expectBacklog(want webhook.Backlog) {
	f.t.Helper()
	if got := Must(f.sender.Backlog(f.t.Context())); got != want {
		f.t.Fatalf("got %+v, want %+v", got, want)
	}
}

func (f *fixture) expectHistory(want string) {
	f.t.Helper()
	var counts []string
	for _, feed := range Must(f.db.CountChanges(f.t.Context())) {
		counts = append(counts, fmt.Sprint(feed.Feed, "=", feed.Count))
	}
	if got := strings.Join(counts, " "); got != want {
		f.t.Fatalf("got %s, want %s", got, want)
	}
}

func TestRetriesBackOffAndOneRefusedChangeHoldsUpNoOther(t *testing.T) {
	OnEachDatabase(t, func(t *testing.T, database string) {
		f := newFixture(t, database)
		attempts := map[string]int{}
		f.Answer(func(r *http.Request, body []byte) int {
			if bytes.Contains(body, []byte("poison")) {
				attempts[r.Header.Get("Webhook-Id")]++
				return http.StatusBadRequest
			}
			return http.StatusOK
		})
		f.list("poison.example", 1, "1")
		f.list("a.example", 150, "1")
		f.deliverFor(30*time.Second, time.Second)
		f.expectBacklog(webhook.Backlog{Undelivered: 151})
		f.deliverFor(10*time.Minute, 5*time.Second)
		f.expectBacklog(webhook.Backlog{Undelivered: 1})
		// What waits is in a backup too.
		backup := Must(store.Open(t.Context(), SQLite(t)))
		Must(backup.CopyFrom(t.Context(), f.db, false))
		Must(f.db.CopyFrom(t.Context(), backup, true))
		Must(0, backup.Close())
		f.expectBacklog(webhook.Backlog{Undelivered: 1})
		for _, count := range attempts {
			if len(attempts) != 1 || count < 7 || count > 11 {
				t.Errorf("the attempts were %v", attempts)
			}
		}
		f.Answer(nil)
		f.deliverFor(2*time.Hour, time.Hour)
		f.expectBacklog(webhook.Backlog{})
		if len(f.Taken()) != 151 {
			t.Errorf("%d were taken", len(f.Taken()))
		}
	})
}

func TestOnlyTheNamedKindsAreSent(t *testing.T) {
	f := newFixture(t, SQLite(t), "version")
	f.list("a.example", 3, "1")
	f.list("a.example", 2, "2")
	f.deliverFor(time.Second, time.Second)
	f.expectBacklog(webhook.Backlog{})
	if len(f.Taken()) != 2 {
		t.Error(f.Taken())
	}
}

func TestPruningIsFairAndLosesNothingSilently(t *testing.T) {
	OnEachDatabase(t, func(t *testing.T, database string) {
		f := newFixture(t, database)
		bounds := history.Bounds{Age: 24 * time.Hour, PerEntry: 3, PerOwner: 20, Total: 1000}
		prune := func() { Must(0, bounds.Prune(t.Context(), f.db, f.now)) }
		f.list("quiet.example", 2, "1")
		for version := range 10 {
			f.list("noisy.example", 1, fmt.Sprint(version))
		}
		f.list("large.example", 50, "1")
		prune()
		f.expectHistory("large.example=50 noisy.example=10 quiet.example=2 before.example=1")
		f.deliverFor(time.Second, time.Second)
		prune()
		// The noisy entry keeps the record of its addition, beside its last three versions.
		f.expectHistory("large.example=20 noisy.example=4 quiet.example=2 before.example=1")
		bounds.Total = 12
		prune()
		f.expectHistory("large.example=5 noisy.example=4 quiet.example=2 before.example=1")
		f.expectBacklog(webhook.Backlog{})

		f.Answer(func(*http.Request, []byte) int { return 0 })
		f.list("quiet.example", 2, "2")
		f.deliverFor(25*time.Hour, 5*time.Hour)
		prune()
		f.expectHistory("")
		f.expectBacklog(webhook.Backlog{Dropped: 2})
		f.Answer(nil)
		f.deliverFor(2*time.Hour, time.Hour)
		gaps := 0
		for _, body := range f.Taken() {
			if message := (Answer{Body: body}); message.Text("type") == "history.gap" && message.At("data/dropped") == 2.0 {
				gaps++
			}
		}
		if gaps != 1 || strings.Count(f.log.String(), "level=ERROR") != 1 {
			t.Errorf("the receiver was told %d times, and the log is:\n%s", gaps, &f.log)
		}

		Must(0, f.sender.ForgetUnused(t.Context()))
		if Must(f.db.Webhook(t.Context(), f.URL)) != nil || !strings.Contains(f.log.String(), "forgotten") {
			t.Error("a webhook that nobody has kept for a day still holds the history back")
		}
	})
}

func TestAMistakeInAWebhookIsNamedAndNoSecretIsShown(t *testing.T) {
	const usable = "{url: hooks.example/a, secretEnv: SECRET}"
	for _, c := range []struct{ webhooks, secret, want string }{
		{usable, "", "SECRET is not set"},
		{usable, "sesame-is-no-base64-and-is-long-enough!", "must hold whsec_"},
		{usable, "whsec_c2VzYW1l", "24 to 64 bytes"},
		{usable + ", " + usable, WebhookSecret, "listed twice"},
		{"hooks.example", WebhookSecret, "secretEnv"},
		{"{url: 'http://hooks.example', secretEnv: SECRET}", WebhookSecret, "https://"},
		{"{url: hooks.example, secretEnv: whsec_c2VzYW1l}", "", "never the secret"},
		{"{url: hooks.example, secretEnv: SECRET, kinds: [keys]}", WebhookSecret, "keys-replaced"},
	} {
		t.Setenv("SECRET", c.secret)
		settings := "domain: registry.example\nregistry: {webhooks: [" + c.webhooks + "]}"
		parsed, err := config.Parse("placard.yaml", []byte(settings))
		if err == nil {
			_, err = webhook.NewSender(webhook.Config{}, parsed.Registry.Webhooks[0])
		}
		if text := fmt.Sprint(
			err,
		); !strings.Contains(text, c.want) || strings.Contains(text, "sesame") ||
			strings.Contains(text, "c2Vz") {
			t.Errorf("%s: %v", c.webhooks, err)
		}
	}
}
