// Package hystrixprom gives a registry's metrics to Prometheus.
//
// The figures are read when they are scraped, so the collector costs a call nothing.
// The file alerts.yml, beside this package's source, holds alert rules for them.
package hystrixprom

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/contrib/internal/figure"
)

// NewCollector returns a collector of the commands, pools and collapsers that reg has at
// each scrape. It panics if reg is nil.
//
// A series is there at zero from its command's definition, so rate() sees its first event.
// A command that traffic creates is defined by its first call, so rate() misses what it
// counts before its first scrape. The series go when the command is removed or evicted,
// with what it counted since the last scrape. If it comes back they start from zero, as
// after a restart.
//
// Register the collector with prometheus.MustRegister if the program serves the default
// registry. To tell several command registries apart in one process, register each through
// [prometheus.WrapRegistererWith], with a label.
func NewCollector(reg *command.Registry) prometheus.Collector {
	if reg == nil {
		panic("hystrixprom: NewCollector needs a registry, got nil")
	}
	c := &collector{
		registry:  reg,
		figures:   figure.All(),
		runTime:   describe(figure.RunTime.Prometheus, figure.RunTime.Help, figure.Command),
		totalTime: describe(figure.TotalTime.Prometheus, figure.TotalTime.Help, figure.Command),
		collapsed: describe("hystrix_collapser_call_duration_seconds", "Time that callers waited for their answers.", figure.Collapser),
	}
	for _, f := range c.figures {
		c.descs = append(c.descs, describe(f.Prometheus, f.Help, f.Labels...))
	}
	return c
}

type collector struct {
	registry *command.Registry
	figures  []figure.Figure
	descs    []*prometheus.Desc // one for each figure

	runTime, totalTime, collapsed *prometheus.Desc
}

func describe(name, help string, labels ...figure.Name) *prometheus.Desc {
	var names []string
	for _, label := range labels {
		names = append(names, label.Prometheus)
	}
	return prometheus.NewDesc(name, help, names, nil)
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range append([]*prometheus.Desc{c.runTime, c.totalTime, c.collapsed}, c.descs...) {
		out <- desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	snapshot := c.registry.Snapshot()
	for i, f := range c.figures {
		kind := prometheus.GaugeValue
		if f.Kind == figure.Counter {
			kind = prometheus.CounterValue
		}
		f.Read(&snapshot, func(value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(c.descs[i], kind, value, labels...)
		})
	}
	for _, cmd := range snapshot.Commands {
		out <- histogram(c.runTime, cmd.Name, cmd.RunTimeHistogram)
		out <- histogram(c.totalTime, cmd.Name, cmd.TotalTimeHistogram)
	}
	for _, collapser := range snapshot.Collapsers {
		out <- histogram(c.collapsed, collapser.Name, collapser.TotalTimeHistogram)
	}
}

func histogram(desc *prometheus.Desc, name string, h metrics.Histogram) prometheus.Metric {
	buckets := make(map[float64]uint64, len(h.Buckets))
	for _, b := range h.Buckets {
		buckets[b.AtMost.Seconds()] = uint64(b.Count)
	}
	return prometheus.MustNewConstHistogram(desc, uint64(h.Count), h.Seconds, buckets, figure.Text(name))
}
