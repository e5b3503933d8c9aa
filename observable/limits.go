package observable

import "errors"

const (
	defaultConcurrent = 8 // fits a command's default pool
	defaultBuffered   = 1024
	defaultGroups     = 65536
)

// ErrLimit says that an operator needed more than [MaxBuffered] or [MaxGroups]
// allows, and that waiting could not have made room.
var ErrLimit = errors.New("observable: limit exceeded")

// A ConcurrencyOption configures [FlatMap] or [ParallelMap].
type ConcurrencyOption struct{ limit int }

// MaxConcurrent sets how many inner streams or calls run at once. The default is 8.
func MaxConcurrent(n int) ConcurrencyOption {
	atLeast("MaxConcurrent", "n", n, 1)
	return ConcurrencyOption{n}
}

// A BufferOption configures an operator that holds values back.
type BufferOption struct{ limit int }

// MaxBuffered sets how many values an operator may hold. The default is 1,024.
// Each operator says what it does when it is full; none drops a value.
func MaxBuffered(n int) BufferOption {
	atLeast("MaxBuffered", "n", n, 1)
	return BufferOption{n}
}

// A GroupOption configures [GroupBy].
type GroupOption struct{ limit int }

// MaxGroups sets how many groups [GroupBy] may have open. The default is 65,536.
func MaxGroups(n int) GroupOption {
	atLeast("MaxGroups", "n", n, 1)
	return GroupOption{n}
}

// limitOf returns the last limit that options set, or else standard.
func limitOf[O ~struct{ limit int }](options []O, standard int) int {
	for _, option := range options {
		if n := struct{ limit int }(option).limit; n > 0 {
			standard = n
		}
	}
	return standard
}
