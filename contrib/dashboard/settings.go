package dashboard

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/setting"
)

type settingView struct {
	Prefix  string `json:"prefix"` // with Name, the property
	Name    string `json:"name"`
	Value   string `json:"value"`
	Origin  string `json:"origin"`
	BuiltIn bool   `json:"builtIn"`
	Unused  string `json:"unused,omitzero"` // why it doesn't apply
}

// settings are those of one command and its pool.
type settings map[*setting.Setting]command.Setting

// addSettings lists the command's and then the pool's, with those that someone chose and that apply first.
func (d *detailView) addSettings(list []command.Setting) {
	all, order := settings{}, []*setting.Setting{}
	for _, s := range list {
		scope, _ := setting.CutScope(s.Property, '.')
		if known, _ := setting.CutSetting(scope, s.Property, '.'); known != nil && !s.Inert {
			all[known], order = s, append(order, known)
		}
	}
	slices.SortStableFunc(order, func(a, b *setting.Setting) int {
		return cmp.Or(cmp.Compare(a.Scope, b.Scope), trueFirst(all.whyUnused(a) == "", all.whyUnused(b) == ""),
			trueFirst(all[a].Level != command.BuiltIn, all[b].Level != command.BuiltIn))
	})
	for _, known := range order {
		s := all[known]
		d.Settings = append(d.Settings, settingView{
			strings.TrimSuffix(s.Property, known.Name), known.Name, s.Value, originOf(s), s.Level == command.BuiltIn, all.whyUnused(known),
		})
	}
	if len(list) > 0 && len(d.InEffect) > 0 {
		timeout := choose(all.isOff(setting.TimeoutEnabled.Setting), setting.TimeoutEnabled.Setting, setting.Timeout.Setting)
		d.InEffect[0].Origin, d.InEffect[1].Origin = originOf(all[timeout]), originOf(all[all.limit()])
	}
}

func (all settings) isOff(s *setting.Setting) bool {
	return all[s].Value == "false" || all[s].Value == "0"
}

func (all settings) usesSemaphore() bool {
	return all[setting.Strategy.Setting].Value == setting.Semaphore
}

// limit returns the setting that decides how many calls run at once.
func (all settings) limit() *setting.Setting {
	size := func(s setting.Of[int]) int {
		n, _ := strconv.Atoi(all[s.Setting].Value) // 0 if it is adaptive
		return n
	}
	switch {
	case all.usesSemaphore():
		return setting.SemaphoreLimit.Setting
	case !all.isOff(setting.AllowMaximum.Setting) && size(setting.MaximumSize) > size(setting.CoreSize):
		return setting.MaximumSize.Setting
	}
	return setting.CoreSize.Setting
}

// whyUnused is empty for a setting that applies.
func (all settings) whyUnused(s *setting.Setting) string {
	under := func(prefix string, except ...*setting.Setting) bool {
		return strings.HasPrefix(s.Name, prefix) && !slices.Contains(except, s)
	}
	fixed := all[all.limit()].Value != setting.Adaptive
	noRetries := all.isOff(setting.Retries.Setting)
	noHedges := all.isOff(setting.HedgeDelay.Setting) && all.isOff(setting.HedgePercentile.Setting)
	switch {
	case all.usesSemaphore() && (s.Scope == setting.Pool || s == setting.PoolOverride.Setting):
		return "it runs under a semaphore"
	case !all.usesSemaphore() && under("execution.isolation.semaphore."):
		return "it runs in a pool"
	case fixed && (s == setting.PoolCeiling.Setting || s == setting.SemaphoreCeiling.Setting || s == setting.ColdBurst.Setting):
		return "the limit is fixed"
	case s == setting.SizeIfQueued.Setting && all[setting.CoreSize.Setting].Source != s.Name:
		return choose(fixed, "coreSize is set", "the limit adapts")
	case s == setting.MaximumSize.Setting && all.isOff(setting.AllowMaximum.Setting):
		return "it may not diverge from coreSize"
	case s == setting.CoreSize.Setting && all.limit() != s:
		return "maximumSize is greater"
	case s == setting.Timeout.Setting && all.isOff(setting.TimeoutEnabled.Setting):
		return "the timeout is off"
	case under("circuitBreaker.", setting.BreakerEnabled.Setting) && all.isOff(setting.BreakerEnabled.Setting):
		return "the breaker is off"
	case s == setting.ForceClosed.Setting && !all.isOff(setting.ForceOpen.Setting):
		return "it is forced open"
	case s == setting.SlowPercent.Setting && all.isOff(setting.SlowCall.Setting):
		return "no call counts as slow"
	case s == setting.FallbackLimit.Setting && all.isOff(setting.FallbackEnabled.Setting):
		return "fallbacks are off"
	case under("retry.", setting.Retries.Setting, setting.AttemptTimeout.Setting) && noRetries:
		return "retries are off"
	case s == setting.MaxHedges.Setting && noHedges:
		return "hedging is off"
	case under("budget.") && noRetries && noHedges:
		return "retries and hedging are off"
	case under("rateLimit.", setting.Rate.Setting) && all.isOff(setting.Rate.Setting):
		return "there is no rate limit"
	case s == setting.DelayPercent.Setting && all.isOff(setting.FaultDelay.Setting):
		return "no delay is injected"
	}
	return ""
}

func originOf(s command.Setting) string {
	if s.Source == "" {
		return s.Level.String()
	}
	return s.Level.String() + " (" + s.Source + ")"
}
