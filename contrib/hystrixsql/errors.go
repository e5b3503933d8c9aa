package hystrixsql

import (
	"errors"
	"fmt"

	"github.com/rxhystrix/hystrix/command"
)

// ErrResultUnknown says that a statement or a commit was sent, and that its result never came,
// because of a timeout, a lost connection or the caller's context. It may have taken effect, or
// may yet do so. errors.Is and errors.As find the cause too.
var ErrResultUnknown = errors.New("hystrixsql: the result is unknown")

var (
	errGivenUp     = fmt.Errorf("hystrixsql: the connection was given up, since its driver didn't return in time: %w", command.ErrTimeout)
	errCallerLeft  = errors.New("a statement was cut short by its own context or command")
	errNoStatement = errors.New("a connection was made ready for no statement")
	errPanicked    = errors.New("the driver panicked")
)

type unknownResult struct{ cause error }

func unknownIf(sent bool, cause error) error {
	if sent {
		return &unknownResult{cause}
	}
	return cause
}

func (e *unknownResult) Error() string { return fmt.Sprintf("%v: %v", ErrResultUnknown, e.cause) }

func (e *unknownResult) Is(target error) bool { return target == ErrResultUnknown }

func (e *unknownResult) Unwrap() error { return e.cause }

// A redacted error is the driver's, as the command sees it. Predicates such as command.AnswerIf
// can match it. It has no Unwrap, so that nothing prints the driver's text by walking the chain.
type redacted struct {
	summary string
	err     error
}

func (e *redacted) Error() string { return e.summary }

func (e *redacted) Is(target error) bool { return errors.Is(e.err, target) }

func (e *redacted) As(target any) bool { return errors.As(e.err, target) }

// judge notes what the driver's error says of the database, and returns the error for the caller.
func (o *operation) judge(k kind, err error) error {
	c, found := o.conn, classify(err)
	if k == connecting {
		found.class, found.summary = failure, "connecting: "+found.summary
	}
	if found.class == unsent && k >= reading { // lib/pq says ErrBadConn of any lost connection
		found.class = lost
	}
	c.spoiled = c.spoiled || found.class == lost
	c.doubted = c.doubted || found.class == unsent

	var verdict error = &redacted{found.summary, err}
	switch {
	case found.class == answer:
		c.connector.failing.Store(false)
		o.call.held.Progress()
		if o.owner {
			o.note(command.Answer(verdict))
		}
		return err
	case o.isStale(found.class):
		verdict = command.BadRequest(verdict)
	default:
		c.connector.failing.Store(true)
	}
	o.note(verdict)
	o.call.held.Settle(verdict) // rows or a transaction needn't end for the circuit to hear
	// A server that fails in the midst of a commit may have got far enough.
	return unknownIf(found.class == lost && k >= executing || k == closing, err)
}

// isStale reports whether an error shows only that this connection is no good. A restart breaks
// every pooled connection, so it counts once. If the database is down, connecting will show that.
func (o *operation) isStale(class class) bool {
	inUse, incidents := o.call.held != nil, &o.conn.connector.incidents
	switch class {
	case unsent: // in a transaction, that is also how drivers refuse a statement while rows are open
		return inUse || !o.call.connected
	case lost:
		first := incidents.CompareAndSwap(o.conn.incidentsSeen, o.conn.incidentsSeen+1)
		return !first && !inUse && !o.call.connected
	}
	return false
}
