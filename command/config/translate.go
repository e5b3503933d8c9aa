package config

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/setting"
)

const (
	maxProblems    = 10
	maxValueLength = 1024
)

// A translator turns entries into properties as the registry spells them.
type translator struct {
	ignored  []string
	property func(name string) (setting.Property, error)
	expand   func(value string) (string, error)
}

// load gives reg the documents' properties, where a later document beats an earlier
// one, or else returns their first problems.
func (t translator) load(reg *command.Registry, source string, documents []document) error {
	properties := map[string]string{}
	var problems []error
	var strays []string
	for _, d := range documents {
		found := map[setting.Property]entry{}
		for _, e := range d {
			switch err := t.add(found, e); {
			case err == nil || errors.Is(err, errForeign):
			case errors.Is(err, errStray):
				strays = append(strays, e.at(errors.New(e.name)).Error())
			case len(problems) == maxProblems:
				return inSource(source, errors.Join(append(problems, errors.New("and more"))...))
			default:
				problems = append(problems, e.at(err))
			}
		}
		for p, e := range found {
			properties[p.String()] = e.value
		}
	}
	if problems != nil {
		return inSource(source, errors.Join(problems...))
	}
	err := reg.Load(source, properties)
	if err == nil && strays != nil {
		slog.Warn("hystrix: names that are near no setting were ignored",
			"source", source, "count", len(strays), "names", strays[:min(len(strays), maxProblems)])
	}
	return err
}

func (t translator) add(found map[setting.Property]entry, e entry) error {
	if len(t.ignored) > 0 && hasAnyPrefix(setting.Fold(e.name), t.ignored) || isEmptySection(e) {
		return nil
	}
	p, err := t.property(e.name)
	if err != nil {
		return err
	}
	if e.value, err = t.value(e, p.Setting); err != nil {
		return fmt.Errorf("property %q %w", e.name, err)
	}
	switch before, ok := found[p]; {
	case ok && e.claim == inherited:
	case ok && before.claim == exclusive && before.value != e.value:
		return fmt.Errorf("property %q is %.40q, but %w", e.name, e.value,
			before.at(fmt.Errorf("%q is %.40q", before.name, before.value)))
	default:
		found[p] = e
	}
	return nil
}

// isEmptySection tells "default:", with nothing below it, from "coreSize:" with no value.
func isEmptySection(e entry) bool { return e.shape == nothing && !endsInSetting(e.name, '.') }

func (t translator) value(e entry, s *setting.Setting) (string, error) {
	switch {
	case e.shape == list:
		return "", errors.New("must be one value, got a list")
	case e.shape == octal:
		return "", octalError(e)
	case len(e.value) > maxValueLength:
		return "", errLongValue
	}
	value, err := t.expand(e.value)
	if err != nil {
		return "", err
	}
	value = plain(unquote(value), s)
	_, err = s.Parse(value)
	return value, err
}

var errLongValue = fmt.Errorf("has a value longer than %d bytes", maxValueLength)

func octalError(e entry) error {
	return fmt.Errorf("is ambiguous: Spring reads %.40s on line %d as octal; drop the leading zero", e.value, e.line)
}

// Spring reads YAML 1.1, which has more ways to write a number or a boolean.
var (
	groupedDigits = regexp.MustCompile(`^\d+(_\d+)+$`)
	booleans      = map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}
)

// unquote takes away the quotes and spaces around a value.
func unquote(value string) string {
	value = strings.TrimSpace(value)
	if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
		return strings.TrimSpace(value[1:last])
	}
	return value
}

// plain spells a value as s expects.
func plain(value string, s *setting.Setting) string {
	_, isText := s.Default.(string)
	_, isBool := s.Default.(bool)
	if word, ok := booleans[strings.ToLower(value)]; ok && isBool {
		return word
	}
	if !isText && groupedDigits.MatchString(value) {
		return strings.ReplaceAll(value, "_", "")
	}
	return value
}
