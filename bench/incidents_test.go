package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/internal/incidents"
)

var (
	scores     = flag.Bool("scores", false, "print a table of every protection's scores in the incidents")
	tuningsToo = flag.Bool("tunings", false, "print such a table for the tunings of failsafe-go")
	chart      = flag.String("chart", "", "write a chart of one incident to this SVG `file`")
	seed       = flag.Uint64("seed", 1, "the first seed")
	seeds      = flag.Uint64("seeds", 1, "how many seeds each incident is played on")
)

func TestIncidents(t *testing.T) {
	if !*scores && !*tuningsToo && *chart == "" {
		t.Skip("it takes minutes: ask with -scores, -tunings or -chart")
	}
	if *chart != "" {
		writeChart(t, *chart, *seed)
	}
	if *scores {
		fmt.Print(playAll(t, protections))
	}
	if *tuningsToo {
		var tuned []protection
		for _, tuning := range tunings {
			tuned = append(tuned, protection{tuning.name, tuning.in})
		}
		fmt.Print(playAll(t, tuned))
	}
}

// A result is a protection's worst in one incident, over the seeds.
type result struct {
	goodput float64
	p99     time.Duration
	met     bool // every mark, on every seed
}

func worstOf(mark incidents.Mark, scores []incidents.Score) result {
	r := result{goodput: scores[0].Goodput, met: true}
	for _, s := range scores {
		r = result{min(r.goodput, s.Goodput), max(r.p99, s.P99), r.met && mark.Passes(s)}
	}
	return r
}

func (r result) String() string {
	text := fmt.Sprintf("%.1f%%, %d ms", 100*r.goodput, r.p99.Milliseconds())
	if r.met {
		text += " ✓"
	}
	return text
}

// A row has an incident's result for each protection. It has none if -run left the incident out.
type row struct {
	incidents.Incident
	results []result
}

func playAll(t *testing.T, who []protection) string {
	rows := make([]row, len(incidents.All))
	t.Run("play", func(t *testing.T) {
		for i, in := range incidents.All {
			t.Run(in.Name, func(t *testing.T) {
				t.Parallel()
				rows[i].Incident = in
				for _, p := range who {
					var scores []incidents.Score
					for n := range max(*seeds, 1) {
						scores = append(scores, in.Run(t, p.in(in), *seed+n))
					}
					rows[i].results = append(rows[i].results, worstOf(in.Mark, scores))
				}
			})
		}
	})
	rows = slices.DeleteFunc(rows, func(r row) bool { return len(r.results) < len(who) })
	return fmt.Sprintf("\nThe lowest goodput and the highest p99 on seeds %d to %d. ✓ is every mark met on all of them.\n\n%s\n",
		*seed, *seed+max(*seeds, 1)-1, markdown(who, rows))
}

func markdown(who []protection, rows []row) string {
	var table strings.Builder
	line := func(title string, cell func(column int) string) {
		table.WriteString("| " + title)
		for column := range who {
			table.WriteString(" | " + cell(column))
		}
		table.WriteString(" |\n")
	}
	count := func(title string, holds func(row, result) bool) {
		line(title, func(column int) string {
			n := 0
			for _, r := range rows {
				if holds(r, r.results[column]) {
					n++
				}
			}
			return fmt.Sprintf("%d of %d", n, len(rows))
		})
	}
	line("Incident", func(column int) string { return who[column].name })
	line("---", func(int) string { return "---" })
	for _, r := range rows {
		line(r.Name, func(column int) string { return r.results[column].String() })
	}
	line("**Mean goodput**", func(column int) string {
		var sum float64
		for _, r := range rows {
			sum += min(r.results[column].goodput, 1)
		}
		return fmt.Sprintf("%.1f%%", 100*sum/float64(len(rows)))
	})
	count("**Goodput's mark met**", func(r row, got result) bool { return got.goodput >= r.Mark.Goodput })
	count("**Every mark met**", func(_ row, got result) bool { return got.met })
	return table.String()
}

func TestTheTableShowsTheWorstSeed(t *testing.T) {
	in := incidents.Incident{Name: "x", Mark: incidents.Mark{Goodput: 0.9, P99: time.Second}}
	good, slow, lossy := incidents.Score{Goodput: 1.02, P99: time.Millisecond}, incidents.Score{Goodput: 1, P99: 2 * time.Second}, incidents.Score{Goodput: 0.5}
	results := []result{
		worstOf(in.Mark, []incidents.Score{good}), worstOf(in.Mark, []incidents.Score{slow, good}), worstOf(in.Mark, []incidents.Score{good, lossy}),
	}
	assert.Equal(t, `| Incident | a | b | c |
| --- | --- | --- | --- |
| x | 102.0%, 1 ms ✓ | 100.0%, 2000 ms | 50.0%, 1 ms |
| **Mean goodput** | 100.0% | 100.0% | 50.0% |
| **Goodput's mark met** | 1 of 1 | 1 of 1 | 0 of 1 |
| **Every mark met** | 1 of 1 | 0 of 1 | 0 of 1 |
`, markdown([]protection{{name: "a"}, {name: "b"}, {name: "c"}}, []row{{in, results}}))
}

// A peer that was wired up wrongly would lose calls here.
func TestEveryProtectionServesAQuietDependency(t *testing.T) {
	in := incidentNamed("quiet-hang")
	for _, p := range protections {
		healthy := in.Run(t, p.in(in), 1).Timeline[:15]
		assert.Equal(t, in.Run(t, incidents.Unprotected, 1).Timeline[:15], healthy, p.name)
	}
}

func incidentNamed(name string) incidents.Incident {
	return incidents.All[slices.IndexFunc(incidents.All, func(in incidents.Incident) bool { return in.Name == name })]
}
