package limit

import "context"

// A Priority is command.Priority.
type Priority int8

// The priorities.
const (
	Low Priority = iota - 1
	Normal
	High
)

type priorityKey struct{}

// WithPriority is command.WithPriority.
func WithPriority(ctx context.Context, p Priority) context.Context {
	return context.WithValue(ctx, priorityKey{}, min(max(p, Low), High))
}

// PriorityOf returns the priority of calls under ctx.
func PriorityOf(ctx context.Context) Priority {
	p, _ := ctx.Value(priorityKey{}).(Priority)
	return p
}
