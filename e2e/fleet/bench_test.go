package fleet_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/e2e/internal/browser"
)

var simulated = flag.Int("instances", 1000, "how many instances BenchmarkFleet simulates")

// BenchmarkFleet measures how far the page in Chromium is behind, and what the fleet costs.
// Each round changes a circuit's state in every instance at a random moment, and ends when
// the page shows it for the last of them. Run it without the race detector:
//
//	go test -run NONE -bench Fleet -benchtime 30x ./fleet
func BenchmarkFleet(b *testing.B) {
	s := newSite(b, 0)
	chromium := startChromium(b) // first, since starting it takes whole seconds of the CPU that the instances share
	registries := simulateTraffic(b)
	simulateInstances(b, s, registries)
	url, server := s.serve()
	page := page{chromium.Visit(b, url), b}
	silent := func() float64 {
		live, _, _ := strings.Cut(strings.ReplaceAll(page.text("#reporting"), ",", ""), " ")
		return float64(*simulated) - number(b, live)
	}
	until(b, func(t assert.TestingT) bool { return assert.Zero(t, silent()) })

	var lags []float64
	var mostSilent float64
	before, random := measure(b, s, server), rand.New(rand.NewPCG(1, 0))
	for b.Loop() {
		time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
		open, began := len(lags)%2 == 0, time.Now()
		for _, reg := range registries {
			require.NoError(b, reg.Set("hystrix.command.Marker.circuitBreaker.forceOpen", strconv.FormatBool(open)))
		}
		shown := browser.Eval[float64](page.Tab, fmt.Sprintf(awaitMarker, open))
		lags = append(lags, shown/1000-float64(began.UnixMilli())/1000)
		mostSilent = max(mostSilent, silent())
	}

	after := measure(b, s, server)
	slices.Sort(lags)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(mostSilent, "silent") // unless this is 0, the lag leaves some out
	b.ReportMetric(lags[len(lags)/2], "s-behind-median")
	b.ReportMetric(lags[len(lags)-1], "s-behind-worst")
	for unit, total := range after.totals {
		b.ReportMetric((total-before.totals[unit])/after.at.Sub(before.at).Seconds(), unit)
	}
	for unit, level := range after.levels {
		b.ReportMetric(level, unit)
	}
}

// awaitMarker gives the time at which the marker is open in every instance, or in none. While it
// is open in any, it has the first card, which reads "forced open on 3 of 40" until it is in all.
const awaitMarker = `new Promise((done) => {
	const state = document.querySelector(".card header .state");
	const arrived = () => %t ? state.textContent === "forced open" : !state.textContent.includes("open");
	const look = () => arrived() && (observer.disconnect(), done(Date.now()));
	const observer = new MutationObserver(look);
	observer.observe(state, { subtree: true, childList: true, characterData: true });
	look();
})`

// A measurement has running totals, by the unit of their rate, and levels.
type measurement struct {
	at             time.Time
	totals, levels map[string]float64
}

func measure(b *testing.B, s *site, server *os.Process) measurement {
	info, err := s.client.InfoMap(b.Context(), "all").Result()
	require.NoError(b, err)
	of := func(section, field string) float64 { return number(b, info[section][field]) }
	serverCPU, serverMemory := usage(b, server.Pid)
	ownCPU, _ := usage(b, os.Getpid())
	return measurement{time.Now(), map[string]float64{
		"redis-commands/s": of("Stats", "total_commands_processed"), // with those within scripts
		"redis-MB-in/s":    of("Stats", "total_net_input_bytes") / 1e6,
		"redis-MB-out/s":   of("Stats", "total_net_output_bytes") / 1e6,
		"redis-cores":      of("CPU", "used_cpu_sys") + of("CPU", "used_cpu_user"),
		"serve-cores":      serverCPU,
		"instances-cores":  ownCPU,
	}, map[string]float64{
		"redis-MB":          of("Memory", "used_memory") / 1e6,
		"redis-connections": of("Clients", "connected_clients"),
		"serve-MB":          serverMemory / 1e6,
	}}
}

// usage returns a process's CPU time in seconds, and its resident bytes.
func usage(b *testing.B, pid int) (seconds, bytes float64) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	require.NoError(b, err)
	const userTicks, systemTicks, residentPages, ticksPerSecond = 13, 14, 23, 100
	fields := strings.Fields(string(stat))
	return (number(b, fields[userTicks]) + number(b, fields[systemTicks])) / ticksPerSecond, number(b, fields[residentPages]) * float64(os.Getpagesize())
}

func number(b *testing.B, text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	require.NoError(b, err)
	return n
}
