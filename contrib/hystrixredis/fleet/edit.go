package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rxhystrix/hystrix/command"
)

// An Edit asks for a property to be set, or unset, for the whole service.
type Edit struct {
	Property, Value string
	Unset           bool

	// For is how long the value lasts. Then the last different one that had no expiry comes
	// back, or the property is unset. Zero is for good.
	For time.Duration

	// Replaces is the ID of the change that the author means to replace. It is needed
	// for a value that another author has set. If given, it must be the latest.
	Replaces string

	strict bool // an empty Replaces means that the property has never been changed
}

// A ConflictError says that an edit would have overwritten a change that it didn't name.
type ConflictError struct {
	Current Change // to replace it, give its ID as Replaces; zero if the property was never set
}

func (e *ConflictError) Error() string {
	c := e.Current
	if c.Unset || c.ID == "" {
		return "fleet: the change to be replaced is no longer in force, and the property is unset"
	}
	return fmt.Sprintf("fleet: %q was set to %q by %q at %s", c.Property, c.Value, c.Author, c.Time.Format(time.RFC3339))
}

const maxProperties = 10_000

// Apply makes all the edits in one step, or none, and returns their changes. It refuses an
// unknown property, an invalid value, and with a [*ConflictError] another author's value.
// A value is up to 1,024 bytes, and a service has up to 10,000 properties in force.
//
// If Redis has lost the settings, or instances haven't been reporting, as just after its restart,
// it first gives them 1.5 seconds to write back what Redis may have lost.
// After an error from Redis the edits may have been made: [Service.Properties] tells.
func (s *Service) Apply(ctx context.Context, author string, edits ...Edit) ([]Change, error) {
	if err := checkEdits(author, edits); err != nil || len(edits) == 0 {
		return nil, err
	}
	if err := s.store.repair(ctx, s.bad); err != nil {
		return nil, err
	}
	if err := s.store.awaitWriteBack(ctx); err != nil {
		return nil, err
	}
	for { // each further round means that another writer has succeeded
		stored, err := s.store.settings(ctx, s.bad)
		if err != nil {
			return nil, err
		}
		records, changes, err := stored.edited(author, edits)
		if err != nil {
			return nil, err
		}
		if written, err := s.store.write(ctx, stored, records); err != nil {
			return nil, fmt.Errorf("%w; the change may have been made all the same", err)
		} else if written {
			return changes, nil
		}
	}
}

func checkEdits(author string, edits []Edit) error {
	problems := []error{checkName("the author", author)}
	seen := map[string]bool{}
	for _, e := range edits {
		if seen[e.Property] {
			return fmt.Errorf("fleet: %.100q is edited twice", e.Property)
		}
		seen[e.Property], problems = true, append(problems, e.check())
	}
	return errors.Join(problems...)
}

func (e Edit) check() error {
	switch {
	case len(e.Value) > maxValueLength:
		return fmt.Errorf("fleet: the value of %.100q is longer than %d bytes", e.Property, maxValueLength)
	case !utf8.ValidString(e.Property) || !utf8.ValidString(e.Value):
		return fmt.Errorf("fleet: %.100q or its value is not UTF-8", e.Property)
	case e.For < 0:
		return fmt.Errorf("fleet: %.100q can't be set for %v", e.Property, e.For)
	case e.Unset && (e.Value != "" || e.For != 0):
		return fmt.Errorf("fleet: an edit that unsets %.100q can have no value or expiry", e.Property)
	case e.Unset:
		return nil
	case strings.HasPrefix(e.Property, "HYSTRIX_"): // under two names, a property would escape conflicts and unsets
		return fmt.Errorf("fleet: %.100q is a variable's name; give the property's, which begins with \"hystrix.\"", e.Property)
	}
	// Whether faults are allowed is for each instance to say.
	return command.NewRegistry(command.AllowFaults()).Check(e.Property, e.Value)
}

func (s *settings) edited(author string, edits []Edit) (records []record, changes []Change, err error) {
	added := 0
	for _, e := range edits {
		current := s.records[e.Property].at(s.now)
		if err := s.refusal(author, e, current); err != nil {
			return nil, nil, err
		}
		r := newRecord(max(s.now.UnixMicro(), current.Order+2), e.change(author, current, s.now))
		records, changes = append(records, r), append(changes, r.Change)
		if !e.Unset && r.Was == nil {
			added++
		}
	}
	if added > 0 && added+len(s.inForce()) > maxProperties {
		return nil, nil, fmt.Errorf("fleet: a service can have %d properties in force; unset some first", maxProperties)
	}
	return records, changes, nil
}

func (s *settings) refusal(author string, e Edit, current record) error {
	_, stored := s.texts[e.Property]
	switch {
	case s.later[e.Property]:
		return fmt.Errorf("fleet: %.100q can't be changed: %w", e.Property, errLaterFormat)
	case (e.Replaces != "" || e.strict) && e.Replaces != current.ID,
		e.Replaces == "" && current.value() != nil && current.Author != author:
		return &ConflictError{current.Change}
	case e.Unset && !stored: // one that is stored can go, even if this release doesn't know it
		return command.NewRegistry().Unset(e.Property)
	}
	return nil
}

func (e Edit) change(author string, current record, now time.Time) Change {
	c := Change{
		ID: newID(), Property: e.Property, Value: e.Value, Unset: e.Unset,
		Author: author, Time: now, Was: current.value(),
	}
	if e.For == 0 {
		return c
	}
	if c.Expires, c.Then = now.Add(e.For), c.Was; current.temporary() {
		c.Then = current.Then
	}
	// The same value again, with an expiry, is how a forgotten one is given an end.
	if c.Then != nil && strings.EqualFold(strings.TrimSpace(c.Then.Value), strings.TrimSpace(c.Value)) {
		c.Then = nil
	}
	return c
}
