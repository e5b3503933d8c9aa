package registry

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/meter"
	"github.com/rxhystrix/hystrix/internal/setting"
)

// A Collapser is what the definitions of one collapser share.
type Collapser struct {
	Meter   meter.Collapser
	name    string
	serial  uint64
	current atomic.Pointer[CollapserVersion]

	code code // guarded by the registry's mutex
}

// A CollapserVersion is a collapser's settings between two changes.
type CollapserVersion struct {
	Window         time.Duration
	MaxBatch       int
	Cached, Global bool
}

// Name returns the collapser's name.
func (s *Collapser) Name() string { return s.name }

// Current returns the settings as they are now.
func (s *Collapser) Current() *CollapserVersion { return s.current.Load() }

// UpdateCollapser is command.Registry.UpdateCollapser.
func (r *Registry) UpdateCollapser(name string, o *Options) error {
	adaptForCollapser(o)
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.collapsers[name]
	switch {
	case s == nil:
		return fmt.Errorf("hystrix: no collapser %q is defined", name)
	case o.err != nil:
		return fmt.Errorf("hystrix: collapser %q: %w", name, o.err)
	}
	s.code.update(o, setting.Collapser)
	r.refreshCollapserLocked(s)
	return nil
}

// CollapserSettings is command.Registry.CollapserSettings.
func (r *Registry) CollapserSettings(name string) []Setting {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.collapsers[name]; s != nil {
		return r.describeLocked(setting.Collapser, []layer{{name, &s.code}})
	}
	return nil
}

// RemoveCollapser is command.Registry.RemoveCollapser.
func (r *Registry) RemoveCollapser(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.collapsers, name)
}

// DefineCollapser returns the state of a collapser, which the first definition creates.
func (r *Registry) DefineCollapser(name string, o *Options) (*Collapser, error) {
	if name == "" {
		return nil, errors.New("it needs a name")
	}
	if adaptForCollapser(o); o.err != nil {
		return nil, o.err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.collapsers[name]
	if s == nil {
		s = &Collapser{name: name, serial: r.nextSerialLocked()}
		r.collapsers[name] = s
	}
	if err := s.code.conflict(o); err != nil {
		return nil, fmt.Errorf("it has %w", err)
	}
	s.code.define(o, setting.Collapser)
	r.refreshCollapserLocked(s)
	return s, nil
}

// refreshCollapserLocked makes a collapser follow its settings.
func (r *Registry) refreshCollapserLocked(s *Collapser) {
	values := r.properties.values(setting.Collapser, []layer{{s.name, &s.code}})
	s.Meter.Reshape(windows(values, setting.CollapserStats, setting.CollapserPercentiles))
	s.current.Store(&CollapserVersion{
		Window:   setting.BatchWindow.In(values),
		MaxBatch: setting.MaxBatch.In(values),
		Cached:   setting.CollapserCacheEnabled.In(values),
		Global:   cmp.Or(s.code.get(AcrossRequests).value, r.properties.base[AcrossRequests].value, s.code.find(asDefault, AcrossRequests).value) == true,
	})
}

func (s *Collapser) read(now clock.Instant) metrics.Collapser {
	v := s.current.Load()
	c := metrics.Collapser{Name: s.name, Serial: s.serial, MaxBatch: v.MaxBatch, BatchWindow: v.Window, CacheEnabled: v.Cached}
	s.Meter.Read(now, &c)
	return c
}

// AcrossRequests has no property: only the code knows whether its batch function
// can do without the caller's credentials.
var AcrossRequests = &setting.Setting{Scope: setting.Collapser}

// collapserTwins are the settings whose options serve commands and collapsers alike.
var collapserTwins = map[*setting.Setting]*setting.Setting{
	setting.CacheEnabled.Setting:               setting.CollapserCacheEnabled.Setting,
	setting.CommandStats.Window.Setting:        setting.CollapserStats.Window.Setting,
	setting.CommandStats.Buckets.Setting:       setting.CollapserStats.Buckets.Setting,
	setting.CommandPercentiles.Window.Setting:  setting.CollapserPercentiles.Window.Setting,
	setting.CommandPercentiles.Buckets.Setting: setting.CollapserPercentiles.Buckets.Setting,
}

func adaptForCollapser(o *Options) {
	const what = "a collapser; give it to the batch command"
	for _, choices := range []map[*setting.Setting]choice{o.values, o.defaults} {
		for ofCommand, ofCollapser := range collapserTwins {
			if c, ok := choices[ofCommand]; ok {
				delete(choices, ofCommand)
				choices[ofCollapser] = c
			}
		}
	}
	o.only(what, setting.Collapser)
	for option, given := range map[string]bool{
		"Group": o.Group != "", "Pool": o.Pool != "", "BadRequestIf": o.BadRequest != nil, "RetryIf": o.Retry != nil,
		"AnswerIf": o.Answer != nil, "Template": o.Template, "Instance": o.Instance,
	} {
		if given {
			o.Refuse(option, "is not an option of "+what)
		}
	}
}
