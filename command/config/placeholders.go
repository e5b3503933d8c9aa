package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/rxhystrix/hystrix/internal/setting"
)

const maxPlaceholderDepth = 32

// placeholders fills in Spring's ${name} and ${name:default}, from the environment
// or else from the file's own properties.
type placeholders struct {
	documents []document
	profiles  []string
	raw       map[string]definition // by exact and by relaxed name; made when first needed
	expanded  map[string]string     // by text, so that each is worked out once, however often it is used
}

type definition struct {
	entry
	document int // from 1
}

func (o *options) placeholders(documents []document) *placeholders {
	return &placeholders{documents: documents, profiles: o.profiles, expanded: map[string]string{}}
}

func (p *placeholders) expand(value string) (string, error) { return p.expandAt(value, 0) }

func (p *placeholders) expandAt(value string, depth int) (string, error) {
	switch {
	case len(value) > maxValueLength:
		return "", errLongValue
	case depth > maxPlaceholderDepth:
		return "", fmt.Errorf("has placeholders that refer to each other in a circle, or more than %d deep", maxPlaceholderDepth)
	}
	var b strings.Builder
	for b.Len() <= maxValueLength {
		before, rest, found := strings.Cut(value, "${")
		if b.WriteString(before); !found {
			return b.String(), nil
		}
		end := indexOutsideBraces(rest, '}')
		if end < 0 {
			return "", errors.New("has a ${ with no } after it")
		}
		filling, err := p.fill(rest[:end], depth+1)
		if err != nil {
			return "", err
		}
		b.WriteString(unquote(filling))
		value = rest[end+1:]
	}
	return "", errLongValue
}

func indexOutsideBraces(s string, c byte) int {
	open := 0
	for i := range len(s) {
		switch {
		case s[i] == c && open == 0:
			return i
		case s[i] == '{':
			open++
		case s[i] == '}':
			open--
		}
	}
	return -1
}

func (p *placeholders) fill(placeholder string, depth int) (string, error) {
	name, fallback := placeholder, "" // with its colon
	if i := indexOutsideBraces(placeholder, ':'); i >= 0 {
		name, fallback = placeholder[:i], placeholder[i:]
	}
	name, err := p.expandAt(name, depth)
	if err != nil {
		return "", err
	}
	e, ok := p.lookup(name+fallback, fallback == "") // a name may hold a colon
	if !ok && fallback != "" {
		e, ok = p.lookup(name, false)
	}
	if base, _, indexed := strings.Cut(name, "["); !ok && indexed {
		e, _ = p.lookup(base, false)
	}
	switch {
	case e.shape == list:
		return "", fmt.Errorf("needs ${%s}, but a placeholder can't read the list on line %d", name, e.line)
	case !ok && fallback != "":
		return p.expandAt(fallback[1:], depth)
	case !ok:
		return "", fmt.Errorf("needs ${%s}, which neither the environment nor the file has", name)
	case e.shape == octal:
		return "", octalError(e)
	}
	value, ok := p.expanded[e.value]
	if !ok {
		value, err = p.expandAt(e.value, depth)
	}
	if err == nil {
		p.expanded[e.value] = value
	}
	return value, err
}

var (
	asVariable = []*strings.Replacer{
		strings.NewReplacer(), strings.NewReplacer(".", "_", "-", ""), strings.NewReplacer(".", "_", "-", "_"),
	}
	canonical = regexp.MustCompile(`^([a-z0-9.-]|\[.*\])+$`)
)

// lookup finds a name. Spring matches other spellings in a file only to a canonical
// name, such as a.big-size. Where it would fail for want of a default, any name may.
func (p *placeholders) lookup(name string, anySpelling bool) (entry, bool) {
	if name == "spring.profiles.active" && len(p.profiles) > 0 {
		return entry{value: strings.Join(p.profiles, ",")}, true
	}
	for _, spelling := range []string{name, strings.ToUpper(name)} {
		for _, r := range asVariable {
			if value, ok := os.LookupEnv(r.Replace(spelling)); ok {
				return entry{value: value}, true
			}
		}
	}
	if p.raw == nil {
		p.raw = map[string]definition{}
		for n, d := range p.documents {
			for _, e := range d {
				p.raw[e.name], p.raw[relaxed(e.name)] = definition{e, n + 1}, definition{e, n + 1}
			}
		}
	}
	found, other := p.raw[name], p.raw[relaxed(name)]
	if other.document > found.document && canonical.MatchString(name) || found.document == 0 && anySpelling {
		found = other
	}
	return found.entry, found.document > 0
}

// relaxed folds each word of a name. The dots stay, so that ${A_B:1} in the value
// of a.b doesn't find itself, and one in front keeps it apart from exact names.
func relaxed(name string) string {
	var b strings.Builder
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '.' || r == '[' }) {
		b.WriteString("." + setting.Fold(word))
	}
	return b.String()
}
