package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/incidents"
)

// A trace is what the chart shows of one run.
type trace struct {
	offered []int // calls in each second
	limits  []int // at the first call of each step
}

const limitStep = 100 * time.Millisecond

// traced is our contender, for an incident with one client.
func traced(in incidents.Incident, t *trace) incidents.Contender {
	return func(next incidents.Caller) incidents.Caller {
		reg, start := command.NewRegistry(), time.Now()
		call := incidents.Commands(reg, next, in.Options...)
		t.offered = make([]int, in.Length()/time.Second)
		var mu sync.Mutex
		return func(ctx context.Context) error {
			mu.Lock()
			at := time.Since(start)
			t.offered[at/time.Second]++
			for len(t.limits) <= int(at/limitStep) {
				t.limits = append(t.limits, reg.Pool(incidents.Pool).Stats().Limit)
			}
			mu.Unlock()
			return call(ctx)
		}
	}
}

// Each colour has a contrast of at least 3 to 1 against both white and near black.
const grey, blue, orange = "#7d8590", "#2f81f7", "#d9601a"

const chartWidth, chartHeight, plotLeft, plotRight = 720, 380, 50, 700

func writeChart(t *testing.T, path string, seed uint64) {
	in := incidentNamed("overload-3x")
	var seen trace
	ours, bare := in.Run(t, traced(in, &seen), seed), in.Run(t, incidents.Unprotected, seed)

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="13">`+"\n", chartWidth, chartHeight)
	fmt.Fprintf(&svg, "<title>Calls offered and answered, and the limit, in the incident %s, seed %d</title>\n", in.Name, seed)

	calls := panel{svg: &svg, top: 32, bottom: 212, length: in.Length()}
	calls.axes("Calls a second", slices.Max(seen.offered), 400)
	calls.line(seen.offered, time.Second, grey)
	calls.line(bare.Timeline, time.Second, orange)
	calls.line(ours.Timeline, time.Second, blue)
	middle := len(seen.offered) / 2
	calls.label("offered", middle, slices.Max(seen.offered), grey)
	calls.label("answered in time, with RxHystrix", middle, slices.Max(ours.Timeline), blue)
	calls.label("answered in time, with no protection", middle, bare.Timeline[middle], orange)

	limit := panel{svg: &svg, top: 258, bottom: 350, length: in.Length()}
	limit.axes("The limit that RxHystrix finds, in calls at once", slices.Max(seen.limits), 50)
	limit.line(seen.limits, limitStep, blue)
	for at := time.Duration(0); at <= in.Length(); at += 10 * time.Second {
		limit.text(fmt.Sprintf("%.0f s", at.Seconds()), limit.x(at), limit.bottom+20, "middle", grey)
	}
	require.NoError(t, os.WriteFile(path, []byte(svg.String()+"</svg>\n"), 0o644))
}

// A panel is one plot against time.
type panel struct {
	svg         *strings.Builder
	top, bottom float64
	length      time.Duration
	most        int // the value at its top
}

func (p *panel) x(at time.Duration) float64 {
	return plotLeft + (plotRight-plotLeft)*at.Seconds()/p.length.Seconds()
}

func (p *panel) y(value int) float64 {
	return p.bottom - (p.bottom-p.top)*float64(value)/float64(p.most)
}

// axes scales the panel, and rules it at each step, or at a multiple if that would crowd it.
func (p *panel) axes(title string, most, step int) {
	p.most = most + most/12
	step *= 1 + most/(4*step)
	p.text(title, plotLeft, p.top-14, "start", grey)
	for value := 0; value <= p.most; value += step {
		fmt.Fprintf(p.svg, `<path d="M%d %.1fH%d" stroke="%s" stroke-opacity=".3"/>`+"\n", plotLeft, p.y(value), plotRight, grey)
		p.text(fmt.Sprint(value), plotLeft-8, p.y(value)+4, "end", grey)
	}
}

func (p *panel) line(values []int, step time.Duration, colour string) {
	var points []string
	for i, value := range values {
		if i == 0 || i == len(values)-1 || value != values[i-1] || value != values[i+1] {
			points = append(points, fmt.Sprintf("%.1f,%.1f", p.x(time.Duration(i)*step+step/2), p.y(value)))
		}
	}
	fmt.Fprintf(p.svg, `<polyline fill="none" stroke="%s" stroke-width="2" stroke-linejoin="round" points="%s"/>`+"\n", colour, strings.Join(points, " "))
}

// label writes just above a value.
func (p *panel) label(text string, second, value int, colour string) {
	p.text(text, p.x(time.Duration(second)*time.Second), p.y(value)-8, "middle", colour)
}

func (p *panel) text(text string, x, y float64, anchor, colour string) {
	fmt.Fprintf(p.svg, `<text x="%.1f" y="%.1f" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y, anchor, colour, text)
}
