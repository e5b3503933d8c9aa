package dashboard_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
)

func TestTimeoutAndLimitInEffectComeWithTheirOrigins(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		define(s.reg, "A", command.Timeout(250*time.Millisecond), command.MaxConcurrent(6))
		define(s.reg, "B", command.Timeout(command.Forever), command.MaxConcurrent(6), command.Isolation(command.Semaphore))
		define(s.reg, "C")
		require.NoError(t, s.reg.Load("app.yaml", map[string]string{"hystrix.threadpool.A.coreSize": "40", "hystrix.threadpool.B.coreSize": "40"}))
		pass(time.Second)

		a := s.detail("A")
		assert.Equal(t, []effect{{"Timeout", "250 ms", "option (Timeout)"}, {"Limit", "40 at once, in pool “A”", "key property (app.yaml)"}}, a.InEffect)
		assert.Equal(t, setting{"hystrix.command.A.", "execution.isolation.thread.timeoutInMilliseconds", "250", "option (Timeout)", ""}, a.Settings[0])
		assert.Subset(t, a.Settings, []setting{
			{"hystrix.command.A.", "execution.isolation.semaphore.maxConcurrentRequests", "6", "option (MaxConcurrent)", "it runs in a pool"},
			{"hystrix.command.A.", "circuitBreaker.forceOpen", "false", "built-in", ""},
			{"hystrix.command.A.", "retry.jitter", "0.5", "built-in", "retries are off"},
			{"hystrix.threadpool.A.", "coreSize", "40", "key property (app.yaml)", ""},
			{"hystrix.threadpool.A.", "ceiling", "10000", "built-in", "the limit is fixed"},
		})

		b := s.detail("B")
		assert.Equal(t, []effect{{"Timeout", "off", "option (Timeout)"}, {"Limit", "6 at once, under its semaphore", "option (MaxConcurrent)"}}, b.InEffect)
		assert.Contains(t, b.Settings, setting{"hystrix.threadpool.B.", "coreSize", "40", "key property (app.yaml)", "it runs under a semaphore"})

		c := s.detail("C")
		assert.Regexp(t, `^\d+ at once, adaptive, in pool “C”$`, c.InEffect[1].Value)
		assert.Contains(t, c.Settings, setting{"hystrix.threadpool.C.", "ceiling", "10000", "built-in", ""})
		assert.Nil(t, s.fetch("data&circuit=Missing").Detail)
	})
}

func TestFullestLimitsComeFirstWithSemaphores(t *testing.T) {
	inScene(t, func(t *testing.T, s *scene) {
		twenty := []command.Option{command.MaxConcurrent(20), command.Timeout(time.Minute)}
		define(s.reg, "A", twenty...)
		s.start(define(s.reg, "B", append(twenty, command.Isolation(command.Semaphore))...), 9, hang)
		s.start(define(s.reg, "C", twenty...), 17, hang)
		pass(time.Second)
		assert.Equal(t, []limit{{Name: "C", Limit: 20, InUse: 17}, {Name: "B", Semaphore: true, Limit: 20, InUse: 9}, {Name: "A", Limit: 20}}, s.update("").Limits)
	})
}
