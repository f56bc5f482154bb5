package review

import (
	"context"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/index/approval"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/registry"
)

// A Request names an entry or an owner to decide on.
type Request struct {
	Identifier string `json:"identifier,omitzero"`
	Owner      string `json:"owner,omitzero" jsonschema:"A registrable domain or, for mirrored servers, registry:namespace."`
	Reason     string `json:"reason,omitzero"`
}

// An Outcome shows the entries that a decision was about, as they now stand.
type Outcome struct {
	Items []*Item `json:"items"`
}

// subject checks a request, and returns what it is about.
func (r Request) subject() (approval.Subject, error) {
	subject := normalize(approval.Subject{Identifier: r.Identifier, Owner: r.Owner})
	switch {
	case subject == approval.Subject{}:
		return subject, api.Invalid("identifier", "is missing; give an identifier or an owner")
	case len(subject.Identifier) > limit.Identifier || !utf8.ValidString(subject.Identifier):
		return subject, api.Invalid("identifier", "must be text of at most %d bytes", limit.Identifier)
	case utf8.RuneCountInString(r.Reason) > limit.Reason || !utf8.ValidString(r.Reason):
		return subject, api.Invalid("reason", "must be text of at most %d characters", limit.Reason)
	case subject.Owner == "":
		return subject, nil
	}
	// An owner that no entry can have must be refused, or its block would seem to work and block nothing.
	if mirrorOwnerPattern.MatchString(subject.Owner) {
		return subject, nil
	}
	domain, err := hostname.Domain(subject.Owner)
	if err != nil {
		return subject, api.Invalid("owner", "must be a domain or, for mirrored servers, registry:namespace, "+
			"as in registry.modelcontextprotocol.io:com.example")
	}
	if subject.Owner = hostname.Registrable(domain); subject.Owner != domain {
		return subject, api.Invalid("owner", "is part of %s, which is the owner; name that, or single entries", subject.Owner)
	}
	return subject, nil
}

var mirrorOwnerPattern = regexp.MustCompile(`^[a-z0-9.-]{1,253}:[a-z0-9.-]{1,200}$`)

// blockSubject is [Request.subject] for a block, which is of an identifier or of an owner.
func (r Request) blockSubject(caller account.Caller) (approval.Subject, error) {
	if err := caller.RequireOperator(); err != nil {
		return approval.Subject{}, err
	}
	subject, err := r.subject()
	if err == nil && subject.Identifier != "" && subject.Owner != "" {
		return subject, api.Invalid("owner", "takes the place of identifier in a block; give only one of them")
	}
	return subject, err
}

// Block hides an identifier, or all that an owner lists now and later. Neither need be listed yet.
func (d Desk) Block(ctx context.Context, caller account.Caller, request Request) (*Outcome, error) {
	subject, err := request.blockSubject(caller)
	if err != nil {
		return nil, err
	}
	return d.decide(ctx, caller, subject, "block", request.Reason, func(w *writer) error {
		return w.put(ctx, subject, w.newDecision())
	})
}

// Unblock undoes a block, if there is one. An earlier approval then holds again, as far as it still covers the entry.
func (d Desk) Unblock(ctx context.Context, caller account.Caller, request Request) (*Outcome, error) {
	subject, err := request.blockSubject(caller)
	if err != nil {
		return nil, err
	}
	return d.decide(ctx, caller, subject, "unblock", request.Reason, func(w *writer) error { return w.undo(ctx, subject) })
}

// A writer makes the changes of one decision.
type writer struct {
	tx         store.Tx
	seq        int64
	by, reason string
	// detail is added to the audit record.
	detail string
}

// decide runs write and makes the audit record in one transaction, and applies the result to this replica's index.
func (d Desk) decide(
	ctx context.Context, caller account.Caller, subject approval.Subject, verb, reason string, write func(*writer) error,
) (*Outcome, error) {
	err := d.Store.Write(ctx, func(tx store.Tx) error {
		seq, err := tx.LockDecisions(ctx)
		if err != nil {
			return err
		}
		w := &writer{tx: tx, seq: seq, by: caller.Account, reason: strings.TrimSpace(reason)}
		if err := write(w); err != nil {
			return err
		}
		record := store.AuditRecord{Action: "entry." + verb, Detail: strings.TrimSpace(subject.Identifier + " " + subject.Owner)}
		if subject.Identifier == "" {
			record.Action = "owner." + verb
		}
		record.Detail += w.detail
		if w.reason != "" {
			record.Detail += ": " + w.reason
		}
		record.Detail = strings.ReplaceAll(record.Detail, "\x00", `\x00`) // PostgreSQL refuses NUL in text.
		return caller.Audit(ctx, tx, record)
	})
	if err != nil {
		return nil, err
	}
	view, cases, err := d.find(ctx, caller, subject)
	outcome := &Outcome{Items: []*Item{}}
	for _, c := range cases {
		outcome.Items = append(outcome.Items, newItem(view, c))
	}
	return outcome, err
}

func (w *writer) newDecision() *approval.Decision {
	return &approval.Decision{Reason: w.reason, By: w.by, At: time.Now().UTC().Truncate(time.Second)}
}

func (w *writer) get(ctx context.Context, subject approval.Subject) (*approval.Decision, error) {
	row, err := w.tx.Decision(ctx, subject.Identifier, subject.Owner)
	return registry.DecodeDecision(row), err
}

// put stores a decision or, if that is nil, that there is none.
func (w *writer) put(ctx context.Context, subject approval.Subject, decision *approval.Decision) (err error) {
	row := store.DecisionRow{Identifier: []byte(subject.Identifier), Owner: []byte(subject.Owner)}
	if decision != nil {
		if row.Body, err = json.Marshal(decision, json.Deterministic(true)); err != nil {
			return err
		}
	}
	return w.tx.PutDecision(ctx, w.seq, row)
}

func (w *writer) undo(ctx context.Context, subject approval.Subject) error {
	old, err := w.get(ctx, subject)
	if old == nil {
		return err
	}
	return w.put(ctx, subject, nil)
}
