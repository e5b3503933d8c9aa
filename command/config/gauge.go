package config

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// maxFlatSize bounds a YAML file with its aliases expanded and each name written in full.
const maxFlatSize = 128 << 20

// A gauge works out how large flattening would make a file, without doing it.
type gauge struct {
	anchored map[*yaml.Node]size // zero while a node is being measured
	earlier  int64               // the bytes of the documents before this one
}

type size struct{ nodes, bytes int64 }

// nodeCost is roughly the memory that a node takes beside its text.
const nodeCost = 48

func (g *gauge) measure(n *yaml.Node) (size, error) {
	if n.Kind == yaml.AliasNode {
		s := g.anchored[n.Alias]
		if s.nodes == 0 {
			return s, fmt.Errorf("line %d: alias *%.40s is inside its own anchor", n.Line, n.Value)
		}
		return s, nil
	}
	total := size{1, nodeCost + int64(len(n.Value))}
	for i, child := range n.Content {
		s, err := g.measure(child)
		if err != nil {
			return size{}, err
		}
		total.bytes += s.bytes
		if n.Kind == yaml.MappingNode && i%2 == 1 { // the key is repeated in each name below it
			total.nodes += s.nodes
			total.bytes += s.nodes * int64(len(unaliased(n.Content[i-1]).Value)+1)
		} else if n.Kind == yaml.SequenceNode { // a << may merge in what its items hold
			total.nodes += s.nodes - 1
		}
		if g.earlier+total.bytes > maxFlatSize {
			return size{}, fmt.Errorf("line %d: its aliases and nesting expand to more than the limit of 128 MB", child.Line)
		}
	}
	if n.Anchor != "" {
		g.anchored[n] = total
	}
	return total, nil
}
