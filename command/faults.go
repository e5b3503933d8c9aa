package command

import (
	"github.com/rxhystrix/hystrix/internal/registry"
	"github.com/rxhystrix/hystrix/internal/setting"
)

// AllowFaults is an option of [NewRegistry] alone. It lets properties inject faults into the
// registry's commands, as scheduler.InjectFaults does:
//
//	hystrix.command.KEY.fault.failurePercentage    the share of attempts that fail with ErrInjected
//	hystrix.command.KEY.fault.delayInMilliseconds  a wait before the function starts
//	hystrix.command.KEY.fault.delayPercentage      the share of attempts that wait; the default is 100
//
// Such a call has the event [EventFaultInjected]. Without this option nothing can turn
// faults on: [Registry.Set] refuses the properties, and [Registry.Load] logs and ignores them.
func AllowFaults() Option { return option(func(o *registry.Options) { o.AllowFaults = true }) }

// NoFaults spares a command the faults that "default" properties inject. A property
// with the command's own name still applies.
func NoFaults() Option {
	return all(set("NoFaults", setting.FailPercent, 0), set("NoFaults", setting.FaultDelay, 0))
}
