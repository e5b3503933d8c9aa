package setting

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTheLongestSettingThatFitsIsTaken(t *testing.T) {
	p, ok := Split("HYSTRIX_THREADPOOL_K_ALLOW_MAXIMUM_SIZE_TO_DIVERGE_FROM_CORE_SIZE", '_')
	assert.True(t, ok)
	assert.Equal(t, Property{Setting: AllowMaximum.Setting, Key: "K"}, p)
}

func TestEveryNameReadsBack(t *testing.T) {
	for _, s := range All {
		for _, key := range []string{"K", "a.b:1", "[x]", "C#m(int[])", ".a", "a.", "fallback", "hystrix.command.K", "K." + s.Name} {
			exact := Property{Setting: s, Key: key}
			for _, want := range []Property{exact, exact.Loosely()} {
				got, err := ParseProperty(want.String())
				require.NoError(t, err)
				require.Equal(t, want, got)
			}
		}
	}
}

func TestErrorsNameTheNearestProperty(t *testing.T) {
	const timeout = ".execution.isolation.thread.timeoutInMilliseconds"
	for name, want := range map[string]string{
		"hystrix.command.K.timeoutInMilliseconds":                                 "command.K" + timeout,
		"hystrix.command.K.timeoutInMiliseconds":                                  "command.K" + timeout,
		"hystrix.command.default.execution.timeoutInMilliseconds":                 "command.default" + timeout,
		"hystrix.command.default.execution.isolation.timeoutInMilliseconds":       "command.default" + timeout,
		"hystrix.command.K.execution.isolation.semaphore.timeoutInMilliseconds":   "command.K" + timeout,
		"hystrix.command.a.example.com:443.execution.isolation.thread.timeout":    "command.a.example.com:443" + timeout,
		"hystrix.command.C#get(Long).execution.isolation.thread.timeoutInSeconds": "command.C#get(Long)" + timeout,
		"hystrix.command.K.execution.isolation.thread.timeoutInMillis":            "command.K" + timeout,
		"hystrix.command.K.circuitBreaker.sleepWindow":                            "command.K.circuitBreaker.sleepWindowInMilliseconds",
		"hystrix.command.K.circuitbreaker.forceopen":                              "command.K.circuitBreaker.forceOpen",
		"hystrix.command.K.circuitBreaker.forceClose":                             "command.K.circuitBreaker.forceClosed",
		"hystrix.command.K.circuitBreaker.enable":                                 "command.K.circuitBreaker.enabled",
		"hystrix.command.K.coreSize":                                              "threadpool.K.coreSize",
		"hystrix.threadPool.K.coreSize":                                           "threadpool.K.coreSize",
		"hystrix.threadpool.coreSize":                                             "threadpool.default.coreSize",
		"hystrix.threadpool..coreSize":                                            "threadpool.default.coreSize",
		"hystrix.default.coreSize":                                                "threadpool.default.coreSize",
		"threadpool.K.coreSize":                                                   "threadpool.K.coreSize",
		"coreSize":                                                                "threadpool.default.coreSize",
		"hystrix.collapser.C.requestCache.enable":                                 "collapser.C.requestCache.enabled",
	} {
		_, err := ParseProperty(name)
		assert.EqualError(t, err, Unknown(name, "hystrix."+want).Error())
	}
}

func TestOneSlipInAnySettingIsTracedBack(t *testing.T) {
	for _, s := range All {
		for i := 0; i < len(s.Name); i += 7 {
			want := Property{Setting: s, Key: "users.v2"}
			name := strings.TrimSuffix(want.String(), s.Name) + s.Name[:i] + "z" + s.Name[i+1:]
			assert.Equal(t, want.String(), Nearest(name, '.').String(), name)
		}
	}
}

func TestValues(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"250": 250 * time.Millisecond, "0.5": 500 * time.Microsecond, "Forever": math.MaxInt64,
		"3s": 3 * time.Second, "+250MS": 250 * time.Millisecond, "2m": 2 * time.Minute, "1h": time.Hour, "2d": 48 * time.Hour,
		"7ns": 7, "7us": 7 * time.Microsecond, "PT1M0.5S": 60500 * time.Millisecond,
	} {
		got, err := Timeout.Parse(" " + text + " ")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for s, bad := range map[*Setting][]string{
		Timeout.Setting:      {"", "0", "-1", "-1s", "0s", "1 s", "1w", "s", "d", "PT", "P1M", "1h1d", "999999d", "1,000", "NaN", "Inf", "1e13", "0.0000001"},
		ErrorPercent.Setting: {"-1", "50%", "0.5"},
		CoreSize.Setting:     {"-1", "2147483648", "ten"},
		Jitter.Setting:       {"NaN", "1.1"},
		ForceOpen.Setting:    {"", "1", "ture"},
		Strategy.Setting:     {"", "fiber"},
	} {
		for _, text := range bad {
			_, err := s.Parse(text)
			assert.ErrorContains(t, err, "must be", "%s=%s", s.Name, text)
		}
	}
}

// A name reads back as it was written, and a name that is suggested is valid.
func FuzzParseProperty(f *testing.F) {
	f.Add("hystrix.command.a.b:1.fallback.enabled")
	f.Add("HYSTRIX_THREADPOOL_K_CORESIZE")
	f.Add("hystrix.command[a].timeout")
	f.Fuzz(func(t *testing.T, name string) {
		p, err := ParseProperty(name)
		switch {
		case err == nil:
			require.Contains(t, []string{p.String(), p.Variable()}, name)
		case len(name) < MaxNameLength/2:
			_, err = ParseProperty(Nearest(name, '.').String())
			require.NoError(t, err)
			_, err = ParseProperty(Nearest(name, '_').Variable())
			require.NoError(t, err)
		}
	})
}

// A value that is accepted is accepted again as Format writes it.
func FuzzParseValue(f *testing.F) {
	for _, text := range []string{"1", "0.25", "True", "forever", "semaphore", "3s", "PT1M", "2d", "9223372036854"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range All {
			if value, err := s.Parse(text); err == nil {
				again, err := s.Parse(Format(value))
				require.NoError(t, err)
				require.Equal(t, Format(value), Format(again), s.Name)
			}
		}
	})
}
