package storm

import (
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
)

const (
	tenants  = 5 // the first has the empty key
	keyLimit = 2 // of a target that evicts
)

// limits are those that each key has for itself. They outlast its eviction, as its functions may.
type limits struct{ pool, semaphore, fallbacks gauge }

func tenantKey(j *job) string {
	if j.tenant == 0 {
		return ""
	}
	return strconv.Itoa(j.tenant)
}

func (s *storm) keyOptions(t *target) []command.KeyOption {
	if t.evicts {
		return []command.KeyOption{command.MaxKeys(keyLimit), command.EvictAfter(8 * s.tick)}
	}
	return []command.KeyOption{command.EvictAfter(command.Forever)}
}

func (t *target) limitsOf(j *job) *limits {
	if !t.keyed {
		return &t.limits[0]
	}
	return &t.limits[j.tenant]
}

// targetOf returns the target that a command is, or is a key of, or nil.
func (s *storm) targetOf(name string) *target {
	family, _, _ := strings.Cut(name, "/")
	return s.byName[family]
}

// isEvictable reports whether the named command may go, and come back as new.
func (s *storm) isEvictable(name string) bool {
	t := s.targetOf(name)
	return t != nil && t.evicts && t.name != name
}

// checkKeys shows that no target that evicts has more than so many keys listed.
func (s *storm) checkKeys(snapshot metrics.Snapshot, most int) {
	listed := map[*target]int{}
	for _, c := range snapshot.Commands {
		if s.isEvictable(c.Name) {
			listed[s.targetOf(c.Name)]++
		}
	}
	for t, n := range listed {
		assert.LessOrEqual(s, n, most, "keys of %s", t.name)
	}
}
