package config

import (
	"fmt"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/internal/setting"
)

// An Option changes how a source is loaded or watched.
type Option struct{ apply func(*options) }

type options struct {
	profiles []string // nil unless they are given
	ignored  []string // folded
	interval time.Duration
	onReload func(error)
}

func collect(list []Option) *options {
	o := &options{interval: time.Second}
	for _, option := range list {
		if option.apply != nil {
			option.apply(o)
		}
	}
	return o
}

// Profiles names the Spring profiles that are active, which choose among the
// documents of a file. The default is those of SPRING_PROFILES_ACTIVE, or else of
// the file's own spring.profiles.active, or else the one called "default".
func Profiles(names ...string) Option {
	names = append([]string{}, names...)
	return Option{func(o *options) { o.profiles = names }}
}

// Ignore passes over the names that start with one of the prefixes, whatever their
// case and punctuation. It is for a program's own properties under "hystrix", which
// would otherwise be logged, or refused as misspellings.
func Ignore(prefixes ...string) Option {
	var folded []string
	for _, prefix := range prefixes {
		folded = append(folded, setting.Fold(prefix))
	}
	if slices.Contains(folded, "") {
		panic(fmt.Sprintf("hystrix: config.Ignore needs a letter or a digit in each prefix, got %q", prefixes))
	}
	return Option{func(o *options) { o.ignored = append(o.ignored, folded...) }}
}

// Interval is how often [Watch] reads its file. The default is a second. It panics
// unless d is positive.
func Interval(d time.Duration) Option {
	if d <= 0 {
		panic(fmt.Sprintf("hystrix: config.Interval must be positive, got %v", d))
	}
	return Option{func(o *options) { o.interval = d }}
}

// OnReload has [Watch] call report after each change of its file: with nil if the
// new settings are in effect, or else with the reason why the last good ones stay.
// The default logs both through log/slog.
func OnReload(report func(err error)) Option {
	return Option{func(o *options) { o.onReload = report }}
}
