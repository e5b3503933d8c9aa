package figure_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/contrib/internal/figure"
	"github.com/rxhystrix/hystrix/scheduler"
)

func TestTextIsValidBoundedAndNeverShared(t *testing.T) {
	long := strings.Repeat("é", 5000)
	names := []string{"a", "a\xff", "a\xfe", "a\ufffd", `a\xff`, `"`, long, long + "x", "x" + long, strings.Repeat("\xff", 256)}
	owners := map[string]string{}
	for _, name := range names {
		// A name may be chosen to look like another's text.
		for _, name := range []string{name, figure.Text(name), strconv.Quote(name)} {
			text := figure.Text(name)
			assert.True(t, utf8.ValidString(text), "%q", text)
			assert.LessOrEqual(t, len(text), 1026)
			if owner, ok := owners[text]; ok {
				assert.Equal(t, owner, name)
			}
			owners[text] = name
		}
	}
}

func TestTextLeavesOrdinaryNamesAlone(t *testing.T) {
	for _, name := range []string{"GetUser", "GET api.example.com:443", "/shop.Cart/Add", `say "hi"`, "ユーザー", "a\nb"} {
		assert.Equal(t, name, figure.Text(name))
	}
}

func TestEveryFigureIsInTheManual(t *testing.T) {
	page := func(name string) string {
		text, err := os.ReadFile("../../../docs/" + name)
		require.NoError(t, err)
		return string(text)
	}
	prometheus, otel := page("prometheus.md"), page("opentelemetry.md")
	names := []figure.Name{figure.RunTime.Name, figure.TotalTime.Name}
	for _, f := range figure.All() {
		names = append(append(names, f.Name), f.Labels...)
	}
	for _, name := range names {
		assert.True(t, strings.Contains(prometheus, "`"+name.Prometheus+"`"), name.Prometheus)
		assert.True(t, strings.Contains(otel, "`"+name.OTel+"`"), name.OTel)
	}
}

func TestEveryReasonForALimitToMoveHasASeries(t *testing.T) {
	files, err := filepath.Glob("../../../internal/limit/*.go")
	require.NoError(t, err)
	want, declared := map[string]float64{}, regexp.MustCompile(`\bReason += "(\w+)"`)
	for _, file := range files {
		code, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range declared.FindAllSubmatch(code, -1) {
			want[string(match[1])] = 0
		}
	}
	want["congested"] = 1
	assert.LessOrEqual(t, len(want), 8, "hystrixotel's parts allow 8 series of a metric for each name")

	slots := scheduler.PoolStats{Adaptive: true, Reason: scheduler.LimitCongested}
	snapshot := &metrics.Snapshot{
		Commands: []metrics.Command{{Slots: slots, Settings: metrics.Settings{Semaphore: true}}},
		Pools:    []metrics.Pool{{PoolStats: slots}},
	}
	var all []map[string]float64
	for _, f := range figure.All() {
		if strings.HasSuffix(f.Prometheus, "_limit_reason") {
			got := map[string]float64{}
			f.Read(snapshot, func(value float64, labels ...string) { got[labels[1]] = value })
			all = append(all, got)
		}
	}
	assert.Equal(t, []map[string]float64{want, want}, all)
}
