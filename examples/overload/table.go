package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// compare returns a table of two runs of the same length.
func compare(unprotected, protected []result) string {
	var table strings.Builder
	line := func(title, left, right string) { fmt.Fprintf(&table, "%-28s%12s%12s\n", title, left, right) }
	row := func(title string, cell func([]result) string) { line(title, cell(unprotected), cell(protected)) }

	line("", "unprotected", "protected")
	for second := range len(protected) / rate {
		row(fmt.Sprint("Answered, of second ", second+1), func(all []result) string {
			return count(all[second*rate:][:rate], answered)
		})
	}
	table.WriteString("\n")
	row("Answered in time", func(all []result) string { return count(all, answered) })
	row("Refused with 503", func(all []result) string { return count(all, refused) })
	row("Timed out", func(all []result) string { return count(all, lost) })
	row("Median wait for an answer", func(all []result) string { return median(all, answered) })
	row("Median wait for a refusal", func(all []result) string { return median(all, refused) })
	return table.String()
}

func waits(results []result, o outcome) (waits []time.Duration) {
	for _, r := range results {
		if r.outcome == o {
			waits = append(waits, r.took)
		}
	}
	return waits
}

func count(results []result, o outcome) string { return fmt.Sprint(len(waits(results, o))) }

func median(results []result, o outcome) string {
	sorted := slices.Sorted(slices.Values(waits(results, o)))
	if len(sorted) == 0 {
		return "-"
	}
	return fmt.Sprint(sorted[len(sorted)/2].Milliseconds(), " ms")
}
