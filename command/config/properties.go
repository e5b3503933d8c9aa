package config

import (
	"errors"
	"iter"
	"strings"

	"github.com/magiconair/properties"

	"github.com/rxhystrix/hystrix/internal/setting"
)

const blanks = " \t\f"

// parseProperties gives the library one line at a time, since it tells neither
// line numbers nor Spring's documents, and joins continued lines only in values.
func parseProperties(text string) (documents []document, _ error) {
	var current document
	var comment byte // the mark of the line before, if that was a comment
	starts := false  // a separator counts only if no comment comes before the next property
	for number, line := range logicalLines(text) {
		separator := strings.TrimRight(line, blanks)
		switch line = strings.TrimLeft(line, blanks); {
		case (separator == "#---" || separator == "!---") && line[0] != comment:
			starts = true
		case strings.IndexAny(line, "#!") == 0:
			starts, comment = false, line[0]
		case line == "" || line[0] == '=' || line[0] == ':': // no name, which the library can't take
			comment = 0
		default:
			e, err := parseLine(line)
			if e.line = number; err != nil {
				return nil, e.at(err)
			}
			if starts {
				documents, current = append(documents, current), nil
			}
			current, starts, comment = append(current, e), false, 0
		}
	}
	return append(documents, current), nil
}

// logicalLines joins each line that ends in a backslash to the next, less its
// indentation, and gives the number of the first.
func logicalLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var parts []string
		number := 0
		for line := range strings.SplitSeq(text+"\n", "\n") {
			if number++; parts != nil {
				line = strings.TrimLeft(line, blanks)
			}
			comment := parts == nil && strings.IndexAny(strings.TrimLeft(line, blanks), "#!") == 0
			if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 && !comment {
				parts = append(parts, line[:len(line)-1])
				continue
			}
			if !yield(number-len(parts), strings.Join(parts, "")+line) {
				return
			}
			parts = nil
		}
	}
}

var escapeKey = strings.NewReplacer(`\:`, `\:`, `\ `, `\ `, `\\`, `\\`, ":", `\:`, " ", `\ `)

func parseLine(line string) (entry, error) {
	// Java ends a name at a colon or a space, which a key such as host:443 would have
	// to escape. Where all that comes before the = is a property, it needn't.
	if name, value, ok := strings.Cut(line, "="); ok {
		name = strings.TrimRight(name, blanks)
		if _, ok := setting.Split(name, '.'); ok {
			line = escapeKey.Replace(name) + "=" + value
		}
	}
	// The library's own ${} knows nothing of Spring's defaults, and fails on other sections' values.
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(" " + line)) // after a space, it can't strip a BOM and find no name
	if err != nil {
		return entry{}, errors.New(strings.TrimPrefix(err.Error(), "properties: Line 1: "))
	}
	name := parsed.Keys()[0]
	return entry{name: name, value: parsed.GetString(name, ""), claim: overriding}, nil
}
