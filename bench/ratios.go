package main

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/perf/benchfmt"
)

// A target says how many times as fast as a peer some work must be.
type target struct {
	work, peer string
	speed      float64
}

var targets = []target{
	{"Semaphore", "failsafe-go", 8},
	{"SemaphoreDone", "failsafe-go", 4},
	{"Goroutine", "hystrix-go", 5},
	{"Semaphore", "ours-fixed", 0.87}, // an adaptive limit may cost 15% more
	{"Goroutine", "ours-fixed", 0.87},
	{"OpenSemaphore", "failsafe-go", 5},
	{"OpenGoroutine", "failsafe-go", 5},
	{"RangeAndMaps", "closures", 0.5},
	{"HTTPGet", "net-http", 0.9},
}

// A figure is one unit of one benchmark.
type figure struct{ name, unit string }

func medians(results []byte) map[figure]float64 {
	samples := map[figure][]float64{}
	for reader := benchfmt.NewReader(bytes.NewReader(results), "results"); reader.Scan(); {
		if result, ok := reader.Result().(*benchfmt.Result); ok {
			base, parts := result.Name.Parts()
			name := string(base)
			for _, part := range parts {
				if part[0] == '/' { // and not the number of cores
					name += string(part)
				}
			}
			for _, v := range result.Values {
				samples[figure{name, v.Unit}] = append(samples[figure{name, v.Unit}], v.Value)
			}
		}
	}
	middles := map[figure]float64{}
	for f, values := range samples {
		slices.Sort(values)
		middles[f] = (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return middles
}

func printRatios(out io.Writer, medians map[figure]float64) error {
	lines := []string{"work\tcallers\tours\tallocations\tpeer\ttheirs\tour speed\ttarget\t"}
	for _, t := range targets {
		for _, callers := range []string{"one", "parallel"} {
			prefix := t.work + "/callers=" + callers + "/lib="
			ours, theirs := medians[figure{prefix + "ours", "sec/op"}], medians[figure{prefix + t.peer, "sec/op"}]
			if ours == 0 || theirs == 0 {
				continue
			}
			verdict := "met"
			if theirs/ours < t.speed {
				verdict = "MISSED"
			}
			lines = append(lines, fmt.Sprintf("%s\t%s\t%.1f ns\t%.0f\t%s\t%.1f ns\t%.2fx\t%gx\t%s",
				t.work, callers, ours*1e9, medians[figure{prefix + "ours", "allocs/op"}], t.peer, theirs*1e9, theirs/ours, t.speed, verdict))
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprintln(table, strings.Join(lines, "\n")); err != nil {
		return err
	}
	return table.Flush()
}
