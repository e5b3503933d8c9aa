package setting

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualListsEverySettingWithItsDefault(t *testing.T) {
	type row struct {
		scope, name, def string
		inert            bool
	}
	var want, got []row
	for _, s := range All {
		def := cmp.Or(Format(s.Default), "none")
		if s.Follows != nil {
			def = "as " + s.Follows.Name
		}
		if s.OfFixedLimit {
			def = Adaptive
		}
		want = append(want, row{string(s.Scope), s.Name, def, s.Inert})
	}

	page, err := os.ReadFile("../../docs/settings.md")
	require.NoError(t, err)
	bare := strings.NewReplacer("`", "", " +", "", " †", "")
	for _, section := range strings.Split(string(page), "\n### Scope ")[1:] {
		section, _, _ = strings.Cut(section, "\n## ")
		scope, _, _ := strings.Cut(section, "\n")
		for _, line := range strings.Split(section, "\n| `")[1:] {
			cells := strings.Split(bare.Replace(line), " | ")
			got = append(got, row{bare.Replace(scope), cells[0], cells[1], strings.Contains(line, "No meaning in Go")})
		}
	}
	assert.ElementsMatch(t, want, got)
}
