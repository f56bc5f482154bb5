package config

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Date is a day or an instant, in UTC.
type Date struct{ time.Time }

// UnmarshalText reads 2026-01-31, or an RFC 3339 date and time.
func (d *Date) UnmarshalText(text []byte) error {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		t, err := time.Parse(layout, strings.Replace(strings.ToUpper(string(text)), " ", "T", 1))
		if t = t.UTC().Truncate(time.Second); err == nil && t.Year() > 1 && t.Year() <= 9999 {
			d.Time = t
			return nil
		}
	}
	return errors.New("write a date such as 2026-01-31, or a time with its zone such as 2026-01-31T12:00:00Z")
}

// An Expiry says when signatures stop holding: After so long, At an instant,
// or with neither, never.
type Expiry struct {
	After time.Duration
	At    time.Time
}

var lifetime = regexp.MustCompile(`^([1-9][0-9]{0,3}) ?(h|hours?|d|days?|w|weeks?)$`)

// UnmarshalText reads a lifetime such as 90d, or a date.
func (e *Expiry) UnmarshalText(text []byte) error {
	if match := lifetime.FindStringSubmatch(strings.ToLower(string(text))); match != nil {
		count, _ := strconv.Atoi(match[1]) // four digits at most
		hours := map[byte]int{'h': 1, 'd': 24, 'w': 7 * 24}[match[2][0]]
		e.After = time.Duration(count*hours) * time.Hour
		return nil
	}
	var date Date
	if date.UnmarshalText(text) != nil {
		return errors.New("write a lifetime in hours, days or weeks, such as 90d, or a date such as 2030-01-31; for no expiry, remove the line")
	}
	e.At = date.Time
	return nil
}

// A Period is a length of time.
type Period time.Duration

// UnmarshalText reads one such as 30m, 6h or 7d.
func (p *Period) UnmarshalText(text []byte) error {
	var lifetime Expiry
	length, err := time.ParseDuration(strings.ReplaceAll(string(text), " ", ""))
	if err != nil && lifetime.UnmarshalText(text) == nil {
		length = lifetime.After
	}
	if *p = Period(length); length < time.Second {
		return errors.New("write a second or more, with its unit, such as 30m, 6h or 7d")
	}
	return nil
}
