// Package setting is the table of all settings: each one's property name, type,
// range and default.
package setting

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Scope is the kind of thing that a setting belongs to, as property names spell it.
type Scope string

// The scopes.
const (
	Command   Scope = "command"
	Pool      Scope = "threadpool"
	Collapser Scope = "collapser"
)

// A Setting is one row of the table. Its values are comparable.
type Setting struct {
	Scope   Scope
	Name    string // what follows the key in a property's name
	Default any
	Follows *Setting // if set, that setting's value is the default
	Inert   bool     // accepted, but has no meaning in Go
	// OfFixedLimit says that it describes a fixed limit, and that a property may give it as [Adaptive].
	OfFixedLimit bool
	OfFaults     bool // it has no effect unless the registry allows faults

	parse func(text string) (any, error)
	check func(value any) error
}

// Adaptive stands for a size that is unset. As a property's value it hides the levels beneath.
const Adaptive = "adaptive"

// Parse reads a property's value.
func (s *Setting) Parse(text string) (any, error) {
	if s.OfFixedLimit && strings.EqualFold(strings.TrimSpace(text), Adaptive) {
		return Adaptive, nil
	}
	value, err := s.parse(strings.TrimSpace(text))
	if err != nil {
		return nil, err
	}
	return value, s.check(value)
}

// Check says what is wrong with a value of the setting's type.
func (s *Setting) Check(value any) error { return s.check(value) }

// Format writes a value as a property holds it.
func Format(value any) string {
	switch v := value.(type) {
	case time.Duration:
		if v == math.MaxInt64 {
			return "forever"
		}
		return strconv.FormatFloat(float64(v)/float64(time.Millisecond), 'f', -1, 64)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// Of is a setting whose values have type T.
type Of[T comparable] struct{ *Setting }

// Values holds the settings that differ from the table's defaults.
type Values map[*Setting]any

// Get returns the value of s.
func (v Values) Get(s *Setting) any {
	if value, ok := v[s]; ok {
		return value
	}
	if s.Follows != nil {
		return v.Get(s.Follows)
	}
	return s.Default
}

// In returns the setting's value in v.
func (s Of[T]) In(v Values) T { return v.Get(s.Setting).(T) }

func (s Of[T]) inert() Of[T] {
	s.Inert = true
	return s
}

func (s Of[T]) ofFixedLimit() Of[T] {
	s.OfFixedLimit = true
	return s
}

func (s Of[T]) ofFaults() Of[T] {
	s.OfFaults = true
	return s
}

func (s Of[T]) following(other Of[T]) Of[T] {
	s.Follows = other.Setting
	return s
}

// All lists every setting, in the table's order.
var All []*Setting

func define[T comparable](scope Scope, name string, def T, want string, parse func(string) (T, error), valid func(T) bool) Of[T] {
	s := &Setting{
		Scope: scope, Name: name, Default: def,
		parse: func(text string) (any, error) {
			value, err := parse(text)
			if err != nil {
				return nil, fmt.Errorf("must be %s, got %.40q", want, text)
			}
			return value, nil
		},
		check: func(value any) error {
			if !valid(value.(T)) {
				return fmt.Errorf("must be %s, got %.40v", want, fmt.Sprintf("%v", value))
			}
			return nil
		},
	}
	All = append(All, s)
	folded[foldedName{scope, Fold(name)}] = s
	return Of[T]{s}
}

func flag(scope Scope, name string, def bool) Of[bool] {
	return define(scope, name, def, "true or false", func(text string) (bool, error) {
		if on := strings.EqualFold(text, "true"); on || strings.EqualFold(text, "false") {
			return on, nil
		}
		return false, strconv.ErrSyntax
	}, func(bool) bool { return true })
}

func count(scope Scope, name string, def, low, high int) Of[int] {
	want := fmt.Sprintf("a whole number from %d to %d", low, high)
	return define(scope, name, def, want, strconv.Atoi, func(n int) bool { return low <= n && n <= high })
}

func number(name string, def, high float64) Of[float64] {
	want := "a number from 0 to " + Format(high)
	return define(Command, name, def, want,
		func(text string) (float64, error) { return strconv.ParseFloat(text, 64) },
		func(f float64) bool { return 0 <= f && f <= high })
}

// span is a duration, which properties give in milliseconds.
func span(scope Scope, name string, def, low time.Duration) Of[time.Duration] {
	want := "a time of at least " + low.String()
	switch low {
	case 0:
		want = "a time that is not negative"
	case 1:
		want = "a positive time"
	}
	return define(scope, name, def, want+" (in a property, milliseconds or a time such as 3s)", parseMilliseconds,
		func(d time.Duration) bool { return d >= low })
}

func parseMilliseconds(text string) (time.Duration, error) {
	if strings.EqualFold(text, "forever") {
		return math.MaxInt64, nil
	}
	ms, err := strconv.ParseFloat(text, 64)
	if err != nil {
		ms, err = parseWithUnit(strings.ToLower(text))
	}
	nanoseconds := math.Round(ms * float64(time.Millisecond))
	if err != nil || !(math.Abs(nanoseconds) < math.MaxInt64) {
		return 0, strconv.ErrSyntax
	}
	return time.Duration(nanoseconds), nil
}

// parseWithUnit returns the milliseconds in a time as Spring writes it: 3s, 2d or pt1m30s.
func parseWithUnit(text string) (float64, error) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		n, err := strconv.Atoi(days)
		return float64(n) * float64(24*time.Hour/time.Millisecond), err
	}
	d, err := time.ParseDuration(strings.TrimPrefix(text, "pt"))
	return float64(d) / float64(time.Millisecond), err
}
