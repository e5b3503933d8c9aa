package fleet

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// A Change is one setting or unsetting of a property. Its times are on Redis's clock.
type Change struct {
	ID       string    `json:"id"`
	Property string    `json:"property"`
	Value    string    `json:"value,omitzero"`
	Unset    bool      `json:"unset,omitzero"`
	Author   string    `json:"author"`
	Time     time.Time `json:"time"`
	Expires  time.Time `json:"expires,omitzero"` // zero if it never does

	// Was is the value that it replaced, or nil if the property was unset.
	Was *Value `json:"was,omitzero"`
	// Then is the value that comes back when it expires, or nil if the property is then unset.
	Then *Value `json:"then,omitzero"`
	// Expired says that no operator made this change: the one before it ran out.
	Expired bool `json:"expired,omitzero"`
}

// A Value is what a property held, and who had set it.
type Value struct {
	Value  string `json:"value"`
	Author string `json:"author"`
}

// A record is a change as it is stored.
type record struct {
	Version int `json:"v"`
	// Order decides between two changes of a property. It is the time in microseconds,
	// raised if need be to stay above the change before, and above that one's expiry.
	Order int64 `json:"order"`
	Change

	text string // as it was read or written, with any fields of later releases
}

const (
	maxValueLength  = 1024
	maxTextLength   = 1500
	maxRecordLength = 64 << 10
	maxOrder        = 1 << 53
	// maxLead is how far an order may be ahead of the clock, about 140 years. Unlike maxOrder
	// it moves on, so there is always room for another change.
	maxLead = 1 << 52
)

func newID() string { return strings.ToLower(rand.Text()[:10]) }

func newRecord(order int64, c Change) record {
	r := record{Version: formatVersion, Order: order, Change: c}
	text, _ := json.Marshal(r) // only a year past 9999 could fail, and no Duration reaches it
	r.text = string(text)
	return r
}

func parseRecord(text string) (record, error) {
	if len(text) > maxRecordLength {
		return record{}, fmt.Errorf("it is longer than %d bytes", maxRecordLength)
	}
	r := record{text: text}
	switch err := json.Unmarshal([]byte(text), &r); {
	case r.Version > formatVersion:
		return record{}, errLaterFormat
	case err != nil:
		return record{}, fmt.Errorf("it is not a change: %w", err)
	case r.Version < 1 || r.Order < 1 || r.Order >= maxOrder || r.ID == "" || r.Property == "":
		return record{}, errors.New("it lacks a valid v, order, id or property")
	case r.temporary() && (r.Unset || r.Expires.Year() < 1970):
		return record{}, errors.New("it has an expiry that makes no sense")
	case !r.copyable():
		return record{}, fmt.Errorf("it has a text that is longer than %d bytes", maxTextLength)
	}
	return r, nil
}

// copyable reports whether the changes that follow r, which quote it, will fit in a record.
// JSON takes up to six bytes for each of theirs.
func (r record) copyable() bool {
	then := cmp.Or(r.Then, new(Value))
	longest := max(len(r.Property), len(r.Value), len(r.Author), len(then.Value), len(then.Author))
	return longest <= maxTextLength && (!r.temporary() || len(r.ID) <= maxTextLength)
}

func (r record) after(other record) bool {
	return cmp.Or(cmp.Compare(r.Order, other.Order), cmp.Compare(r.ID, other.ID)) > 0
}

func (r record) temporary() bool { return !r.Expires.IsZero() }

// value is nil for an unset, and for the zero record.
func (r record) value() *Value {
	if r.Unset || r.ID == "" {
		return nil
	}
	return &Value{r.Value, r.Author}
}

// expiry returns the change that ends r. It comes just after r and so before any later
// change by an operator, whoever derives it and however late.
func (r record) expiry() record {
	c := Change{ID: r.ID + "-end", Property: r.Property, Unset: true, Author: r.Author, Time: r.Expires.UTC(), Was: r.value(), Expired: true}
	if r.Then != nil {
		c.Value, c.Unset, c.Author = r.Then.Value, false, r.Then.Author
	}
	return newRecord(r.Order+1, c)
}

// at returns the change that is in force at a time: r, or its expiry.
func (r record) at(now time.Time) record {
	if r.temporary() && !r.Expires.After(now) {
		return r.expiry()
	}
	return r
}

// expiringAt returns r with another time of expiry, and all else as it was.
func (r record) expiringAt(expires time.Time) record {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal([]byte(r.text), &fields)  // it has been parsed before
	fields["expires"], _ = json.Marshal(expires) // as in newRecord
	text, _ := json.Marshal(fields)
	r.Expires, r.text = expires, string(text)
	return r
}
