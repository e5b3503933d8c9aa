package registry

import (
	"fmt"
	"log/slog"

	"github.com/rxhystrix/hystrix/internal/setting"
	"github.com/rxhystrix/hystrix/scheduler"
)

// Faults returns those that are injected into the calls of a command that has these settings.
func (r *Registry) Faults(v setting.Values) (faults scheduler.Faults) {
	if !r.allowsFaults {
		return faults
	}
	faults.FailPercent = setting.FailPercent.In(v)
	if share, delay := setting.DelayPercent.In(v), setting.FaultDelay.In(v); share > 0 && delay > 0 {
		faults.DelayPercent, faults.Delay = share, delay
	}
	return faults
}

// ignores reports whether s is for fault injection, in a registry that doesn't allow it.
func (r *Registry) ignores(s *setting.Setting) bool { return s.OfFaults && !r.allowsFaults }

// checkFault refuses a property that asks for a fault which the registry would not inject.
func (r *Registry) checkFault(p setting.Property, value any) error {
	if r.ignores(p.Setting) && value != nil && value != p.Setting.Default {
		return fmt.Errorf("property %q has no effect, since the registry was made without command.AllowFaults", p)
	}
	return nil
}

// warnOfFaults is for loaded properties. Refusing one would keep the rest of its source from loading.
func (r *Registry) warnOfFaults(source string, changed []setting.Property, loaded assignments) {
	for _, p := range changed {
		if err := r.checkFault(p, loaded[p]); err != nil {
			slog.Warn("hystrix: a fault is not injected", "source", source, "error", err)
		}
	}
}
