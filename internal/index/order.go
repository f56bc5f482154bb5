package index

import (
	"cmp"
	"slices"
)

// A Place is where a record stands in an order. It stays good when the record is gone.
type Place struct {
	Text       string `json:"t,omitzero"`
	Time       int64  `json:"n,omitzero"`
	Identifier string `json:"i"`
	Key        uint64 `json:"k"`
}

// An Order sorts by one of the fields in [Orders], then by identifier.
type Order struct {
	Field        string
	IsDescending bool
}

// Orders are the fields that records can be sorted by.
var Orders = []string{"identifier", "displayName", "createdAt", "updatedAt"}

// PlaceOf returns a record's.
func (o Order) PlaceOf(r *Record) Place {
	p := Place{Identifier: r.Identifier, Key: r.Key}
	switch o.Field {
	case "displayName":
		p.Text = r.title
	case "createdAt":
		p.Time = r.createdAt
	case "updatedAt":
		p.Time = r.updatedAt
	}
	return p
}

func (o Order) compare(r *Record, q Place) int {
	p := o.PlaceOf(r)
	order := cmp.Or(cmp.Compare(p.Text, q.Text), cmp.Compare(p.Time, q.Time), cmp.Compare(p.Identifier, q.Identifier), cmp.Compare(p.Key, q.Key))
	if o.IsDescending {
		return -order
	}
	return order
}

// First returns the first records that follow a place, which may be nil. It does not sort them all.
func (o Order) First(records []*Record, after *Place, most int) (first []*Record) {
	for _, r := range records {
		if after != nil && o.compare(r, *after) <= 0 || len(first) == most && o.compare(r, o.PlaceOf(first[most-1])) > 0 {
			continue
		}
		at, _ := slices.BinarySearchFunc(first, o.PlaceOf(r), o.compare)
		first = slices.Insert(first, at, r)
		first = first[:min(len(first), most)]
	}
	return first
}
