//go:build !race

package behavior

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

// A million values take too long under the race detector.
func TestS5ASubscriberThatStallsAnotherPastTheLimitFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := askTwice(t, 1<<20+10)
		assert.ErrorContains(t, err, `command "K": the subscriber was 1048576 values behind`)
	})
}
