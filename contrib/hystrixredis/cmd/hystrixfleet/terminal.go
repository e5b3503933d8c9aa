package main

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"
)

// plain escapes whatever a terminal would act on, or would not show.
func plain(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; r != utf8.RuneError && strconv.IsPrint(r) {
			b.WriteString(char)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(char), `"`))
		}
		text = text[size:]
	}
	return b.String()
}

// A URL that was put in the wrong place is quoted in the error, with its password. A password
// may hold anything, so all the rest of the line goes.
var quotedURL = regexp.MustCompile(`://.*`)

func errorText(err error) string {
	return plain(strings.TrimPrefix(quotedURL.ReplaceAllString(err.Error(), "://..."), "fleet: "))
}

func printTable(out io.Writer, header []string, rows [][]string) error {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		for i := range row {
			row[i] = plain(row[i])
		}
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t")) // a Builder never fails
	}
	_ = w.Flush()
	for line := range strings.Lines(aligned.String()) {
		if _, err := fmt.Fprintln(out, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }
