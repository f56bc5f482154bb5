package store

import "context"

// decisionsCounter numbers the changes to the table decisions.
const decisionsCounter = "decisions"

// A DecisionRow is an operator's approval or block. A stranger chooses an identifier, so it need not be fit for a text column.
type DecisionRow struct {
	Identifier, Owner []byte
	// Body is JSON that package approval reads. It is empty once the decision is undone.
	Body []byte
}

func decisionColumns(d *DecisionRow) []any { return []any{&d.Identifier, &d.Owner, &d.Body} }

// DecisionsPosition returns the position of the last change to the decisions.
func (r Reader) DecisionsPosition(ctx context.Context) (*Position, error) {
	return r.position(ctx, decisionsCounter)
}

// Decisions returns the decisions that were made or undone after a change.
func (r Reader) Decisions(ctx context.Context, afterSeq int64) ([]*DecisionRow, error) {
	return queryRows(ctx, r, decisionColumns, `SELECT identifier, owner, body FROM decisions WHERE seq > $1`, afterSeq)
}

// Decision returns the row for an identifier and an owner, or nil.
func (r Reader) Decision(ctx context.Context, identifier, owner string) (*DecisionRow, error) {
	const query = `SELECT identifier, owner, body FROM decisions WHERE identifier = $1 AND owner = $2`
	return queryRow(ctx, r, decisionColumns, query, notNull([]byte(identifier)), notNull([]byte(owner)))
}

// LockDecisions keeps every other transaction from changing a decision, and returns the number for this one's changes.
func (t Tx) LockDecisions(ctx context.Context) (seq int64, err error) {
	return t.Increment(ctx, decisionsCounter)
}

// PutDecision adds or replaces a decision. seq is the result of [Tx.LockDecisions].
func (t Tx) PutDecision(ctx context.Context, seq int64, d DecisionRow) error {
	const query = `INSERT INTO decisions VALUES ($1, $2, $3, $4)
		ON CONFLICT (identifier, owner) DO UPDATE SET body = $3, seq = $4`
	return t.exec(ctx, query, notNull(d.Identifier), notNull(d.Owner), notNull(d.Body), seq)
}
