package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseYAML flattens each document as Spring does. It works on nodes, because they
// have line numbers and keep each value's spelling.
func parseYAML(text string) ([]document, error) {
	var documents []document
	gauge := gauge{anchored: map[*yaml.Node]size{}}
	text = trailingBlanks.ReplaceAllString(text+"\n", "\n") // the parser takes a tab on an empty line for indentation
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(text, err)
		}
		root := node.Content[0]
		flat, err := gauge.measure(root)
		if gauge.earlier += flat.bytes; err != nil {
			return nil, err
		}
		if root = unaliased(root); root.Kind != yaml.MappingNode && root.Tag != "!!null" {
			return nil, fmt.Errorf(`line %d: expected "name: value", with a space after the colon`, root.Line)
		}
		var d document
		d.addMapping("", root, exclusive, map[string]*yaml.Node{})
		documents = append(documents, d)
	}
}

var (
	errorPrefix    = regexp.MustCompile(`^yaml: (line \d+: )?`)
	trailingBlanks = regexp.MustCompile(`[ \t\f]+\n`)
	octalNumber    = regexp.MustCompile(`^[-+]?0[0_]*[1-7]_*[0-7][0-7_]*$`) // but not 007, which is the same in decimal
	mavenToken     = regexp.MustCompile(`@[\w.-]+@`)
)

// syntaxError finds the line of err, as the first at which the text fails in the same
// way. The library gives none for some errors, and the start of the section for others.
func syntaxError(text string, err error) error {
	const maxSearched = 256 << 10
	lines, want := strings.SplitAfter(text[:min(len(text), maxSearched)], "\n"), firstError(text)
	n := sort.Search(len(lines)-1, func(i int) bool { return firstError(strings.Join(lines[:i+1], "")) == want })
	if n == len(lines)-1 {
		return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	cause := errorPrefix.ReplaceAllString(want, "")
	if token := mavenToken.FindString(lines[n]); strings.HasSuffix(cause, "start any token") && token != "" {
		cause = token + " is for Maven to fill in; load the file that it builds, or put the value in quotes"
	} else if strings.HasSuffix(cause, "start any token") {
		cause += ", such as a tab in the indentation, or ` @ % outside quotes"
	}
	return fmt.Errorf("line %d: %s", n+1, cause)
}

func firstError(text string) string {
	decoder := yaml.NewDecoder(strings.NewReader("\n" + text)) // the library takes line 1 for "unknown"
	for {
		if err := decoder.Decode(new(yaml.Node)); err != nil {
			return err.Error()
		}
	}
}

// addMapping adds a mapping's own keys, and then those of its << that they don't
// hide. owners holds the mapping that each key was first seen in.
func (d *document) addMapping(prefix string, mapping *yaml.Node, c claim, owners map[string]*yaml.Node) {
	var merged []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := unaliased(mapping.Content[i]), unaliased(mapping.Content[i+1])
		if sources, ok := mergeSources(key, value); ok {
			merged = append(merged, sources...)
		} else if owner := owners[key.Value]; owner == nil || owner == mapping {
			owners[key.Value] = mapping
			d.add(entry{name: prefix + key.Value, line: key.Line, claim: c}, value)
		}
	}
	for _, source := range merged {
		d.addMapping(prefix, unaliased(source), inherited, owners)
	}
}

func (d *document) add(e entry, value *yaml.Node) {
	switch {
	case value.Kind == yaml.MappingNode && len(value.Content) > 0:
		d.addMapping(e.name+".", value, e.claim, map[string]*yaml.Node{})
		return
	case value.Kind == yaml.MappingNode || value.Tag == "!!null":
		e.shape = nothing
	case value.Kind == yaml.SequenceNode:
		e.value, e.shape = items(value), list
	case value.Tag == "!!int" && octalNumber.MatchString(value.Value):
		e.value, e.shape = value.Value, octal
	default:
		e.value = value.Value
	}
	*d = append(*d, e)
}

func items(sequence *yaml.Node) string {
	values := make([]string, len(sequence.Content))
	for i, item := range sequence.Content {
		values[i] = unaliased(item).Value
	}
	return strings.Join(values, ",")
}

// mergeSources returns the mappings that a pair merges in, if that is what it does.
func mergeSources(key, value *yaml.Node) ([]*yaml.Node, bool) {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	return sources, key.Tag == "!!merge" &&
		!slices.ContainsFunc(sources, func(n *yaml.Node) bool { return unaliased(n).Kind != yaml.MappingNode })
}

func unaliased(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
