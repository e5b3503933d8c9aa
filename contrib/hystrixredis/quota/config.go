package quota

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"time"
)

// A Config says which quota to share, and how large it is.
type Config struct {
	// Service and Name tell the quota from others. Each is 1 to 200 bytes, and Service has no braces.
	Service, Name string

	// PerSecond is the whole fleet's rate, up to a million. While processes disagree on it,
	// as in a rollout, each has its share of its own figure.
	PerSecond float64

	// Burst is how far the fleet may be over the rate after a lull, up to a million. The
	// default is a second's calls, or 2 if that is more. The least is one more than a tenth
	// of a second's calls, since clocks are only known so well.
	//
	// The burst is shared as the rate is. If it leaves each process less than a few calls,
	// some are refused while the fleet has room, unless MaxWait lets them wait.
	Burst int

	// MaxWait is how long a call may wait for its process's next turn, though never for more
	// than half of the time that its context has left. The default is not at all.
	MaxWait time.Duration

	// Unshared is the calls a second of a process that has no share and can't reach Redis, as
	// when it starts during an outage. They are on top of the quota. The default is none.
	Unshared float64

	// Strict is for a quota that must hold even if only some processes lose Redis. One that has
	// been without it for 3 seconds refuses every call, so an outage of Redis stops them all.
	// By default it keeps to its last share. See [Open].
	Strict bool

	// Logger is told of outages and bad data. The default is slog's.
	Logger *slog.Logger
}

const (
	maxNameLength = 200
	maxRate       = 1e6
	minRate       = 1e-6
)

func (c Config) withDefaults() Config {
	c.Burst = cmp.Or(c.Burst, defaultBurst(c.PerSecond))
	c.Logger = cmp.Or(c.Logger, slog.Default()).With("service", c.Service, "quota", c.Name)
	return c
}

func defaultBurst(perSecond float64) int { return max(2, int(math.Ceil(perSecond))) }

func (c Config) check() error {
	switch leastBurst := 1 + int(math.Ceil(c.PerSecond/10)); {
	case c.Service == "" || len(c.Service) > maxNameLength || strings.ContainsAny(c.Service, "{}"):
		return fmt.Errorf("quota: Service must be 1 to %d bytes with no braces, got %.40q", maxNameLength, c.Service)
	case c.Name == "" || len(c.Name) > maxNameLength:
		return fmt.Errorf("quota: Name must be 1 to %d bytes, got %.40q", maxNameLength, c.Name)
	case !isRate(c.PerSecond):
		return fmt.Errorf("quota: PerSecond must be from a millionth to a million, got %v", c.PerSecond)
	case c.Burst < leastBurst || c.Burst > maxRate:
		return fmt.Errorf("quota: at %v a second, Burst must be from %d to a million, got %d", c.PerSecond, leastBurst, c.Burst)
	case c.MaxWait < 0:
		return fmt.Errorf("quota: MaxWait must not be negative, got %v", c.MaxWait)
	case c.Unshared != 0 && (!isRate(c.Unshared) || c.Unshared > c.PerSecond):
		return fmt.Errorf("quota: Unshared must be zero, or from a millionth to PerSecond, got %v", c.Unshared)
	case c.Unshared != 0 && c.Strict:
		return errors.New("quota: Unshared is on top of the quota, so it can't go with Strict")
	}
	return nil
}

func isRate(perSecond float64) bool { return perSecond >= minRate && perSecond <= maxRate }

// key is the only one of the quota. The first closing brace ends the service, so no two quotas have the same.
func (c Config) key() string { return "hystrix:{" + c.Service + "}:quota:" + c.Name }
