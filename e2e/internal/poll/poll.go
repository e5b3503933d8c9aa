// Package poll waits for what another process does.
package poll

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// Until waits for a check to pass, or else fails the test once patience is over. Unlike
// testify's EventuallyWithT it checks on the test's goroutine, where a check may use require.
func Until(t testing.TB, patience time.Duration, check func(assert.TestingT) bool) {
	t.Helper()
	for began := time.Now(); !check(new(assert.CollectT)); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > patience && !check(t) {
			t.FailNow()
		}
	}
}
