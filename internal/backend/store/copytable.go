package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// valuesPerInsert is how many values copyTable collects before it inserts them.
const valuesPerInsert = 2 * batchSize

// copyTable inserts every row of a table into the same table of another database, and returns their number.
func copyTable(ctx context.Context, from, to *sql.Tx, table string) (int, error) {
	rows, err := from.QueryContext(ctx, `SELECT * FROM `+table) //nolint:gosec // the name is ours
	if err != nil {
		return 0, err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return 0, err
	}

	count := 0
	var pending []any
	for rows.Next() {
		row := make([]any, len(columns))
		for i, column := range columns {
			row[i] = newColumnValue(column.DatabaseTypeName())
		}
		if err := rows.Scan(row...); err != nil {
			return 0, err
		}
		count++
		pending = append(pending, row...)
		if len(pending) >= valuesPerInsert {
			if err := insertRows(ctx, to, table, len(columns), pending); err != nil {
				return 0, err
			}
			pending = nil
		}
	}
	if err := rows.Err(); err != nil {
		return 0, err
	}
	return count, insertRows(ctx, to, table, len(columns), pending)
}

// insertRows inserts values, which hold one row after another, with one statement.
func insertRows(ctx context.Context, tx *sql.Tx, table string, columns int, values []any) error {
	if len(values) == 0 {
		return nil
	}
	placeholders := rowPlaceholders(len(values)/columns, columns)
	_, err := tx.ExecContext(ctx, `INSERT INTO `+table+` VALUES `+placeholders, values...) //nolint:gosec // only placeholders
	return err
}

// newColumnValue returns a value to scan a column into. It has the same Go type whichever database the column comes from.
func newColumnValue(sqlType string) any {
	switch sqlType {
	case "BOOL", "BOOLEAN":
		return new(sql.NullBool)
	case "TEXT":
		return new(sql.NullString)
	case "BYTEA":
		return new(nullBytes)
	}
	return new(sql.NullInt64)
}

// nullBytes is a binary column that keeps NULL and an empty value apart.
type nullBytes struct{ sql.Null[[]byte] }

func (b nullBytes) Value() (driver.Value, error) {
	if !b.Valid {
		return nil, nil
	}
	return notNull(b.V), nil
}
