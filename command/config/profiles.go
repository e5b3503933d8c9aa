package config

import (
	"cmp"
	"errors"
	"fmt"
	"go/build/constraint"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

const maxProfiles = 10_000

var (
	sinceBoot24 = regexp.MustCompile(`^spring\.(config\.(activate|import)|profiles\.group)`)
	listIndex   = regexp.MustCompile(`(\[\d*\]|\.\d)$`) // or as in SPRING_PROFILES_ACTIVE_0
	profileName = regexp.MustCompile(`[^\s!&|,()$]+`)
	operators   = strings.NewReplacer("&", "&&", "|", "||", ",", "||")
)

// A part is a document with its entries under "spring" picked out.
type part struct {
	document
	spring    map[string]entry // by the rest of their relaxed names, with each list as one
	condition entry            // on the profiles; a plain document's has no value
}

func newPart(d document) part {
	spring := map[string]entry{}
	for _, e := range d {
		if name, ok := strings.CutPrefix(e.name, "spring."); ok {
			key := relaxed(name)
			if strings.ContainsAny(name, "]0123456789") && listIndex.MatchString(name) {
				key = relaxed(listIndex.ReplaceAllString(name, ""))
				before := spring[key].value
				e.value = strings.TrimPrefix(before[:min(len(before), maxValueLength)]+","+e.value, ",") // too long already, if it is cut
			}
			e.value = strings.TrimSpace(e.value)
			spring[key] = e
		}
	}
	return part{d, spring, cmp.Or(spring[".CONFIG.ACTIVATE.ONPROFILE"], spring[".PROFILES"])}
}

// A chooser works out which profiles are active, and so which documents.
type chooser struct {
	old          bool // the file is read as by Boot 2.3
	placeholders *placeholders
	lists        map[string][]string // under spring.profiles, each from the first part to have it
	named        map[string][]part   // in Boot 2.3, a profile's own documents may activate more
	places       map[string]int      // of the active profiles, from 1
	total        int                 // of names read
	err          error               // the first
}

// active returns the documents that the platform and the profiles turn on, weakest
// first. A YAML file is read as by Boot 2.3, unless it has a name that came later.
func (o *options) active(documents []document, isYAML bool) ([]document, error) {
	c := chooser{old: isYAML, lists: map[string][]string{}, named: map[string][]part{}, places: map[string]int{}}
	var parts []part
	var plain []document
	file, conditionBytes := o.placeholders(documents), 0
	for _, d := range documents {
		c.old = c.old && !slices.ContainsFunc(d, func(e entry) bool { return sinceBoot24.MatchString(e.name) })
		p := newPart(d)
		if conditionBytes += len(p.condition.value); conditionBytes > maxFileSize {
			return nil, p.condition.at(errors.New("its aliases expand to more than 4 MB of conditions"))
		}
		if len(d) > 0 && c.onPlatform(p, file) {
			if parts = append(parts, p); p.condition.value == "" {
				plain = append(plain, d)
			}
		}
	}
	if len(plain) == len(parts) {
		return plain, c.err
	}
	if c.placeholders = o.placeholders(plain); o.profiles != nil {
		c.lists[".ACTIVE"] = o.profiles
	}
	c.activateAll(parts)
	documents = c.rank(parts, plain)
	return documents, c.err
}

func (c *chooser) onPlatform(p part, file *placeholders) bool {
	e, ok := p.spring[".CONFIG.ACTIVATE.ONCLOUDPLATFORM"]
	if !ok {
		return true
	}
	if !strings.EqualFold(unquote(e.value), "kubernetes") {
		c.err = cmp.Or(c.err, e.at(fmt.Errorf("%s can only be kubernetes, got %.40q", e.name, e.value)))
	}
	forced, ok := file.lookup("spring.main.cloud-platform", false)
	return strings.EqualFold(forced.value, "kubernetes") || !ok && os.Getenv("KUBERNETES_SERVICE_HOST") != ""
}

// activateAll activates what the environment and the plain documents ask for.
func (c *chooser) activateAll(parts []part) {
	environment := variables()
	for i, e := range environment {
		environment[i].name = strings.ToLower(strings.ReplaceAll(e.name, "_", "."))
	}
	sources := []part{newPart(environment)}
	for _, p := range parts {
		if p.condition.value == "" {
			sources = append(sources, p)
		} else if c.old && cmp.Or(p.spring[".PROFILES.INCLUDE"].value, p.spring[".PROFILES.ACTIVE"].value) != "" {
			for _, name := range c.names(p.condition) {
				c.named[name] = append(c.named[name], p)
			}
		}
	}
	if !c.old {
		slices.Reverse(sources[1:])
	}
	c.follow(append(sources, newPart(document{{name: "spring.profiles.default", value: "default"}})))
	if len(c.places) == 0 && len(c.lists[".ACTIVE"]) == 0 {
		c.activate(c.lists[".DEFAULT"])
	}
	c.activate(c.lists[".ACTIVE"])
}

// follow reads the parts' lists, once each, and activates what they include.
func (c *chooser) follow(parts []part) {
	var included [][]string
	for _, p := range parts {
		for _, name := range slices.Sorted(maps.Keys(p.spring)) {
			key, ok := strings.CutPrefix(name, ".PROFILES")
			if _, known := c.lists[key]; key == ".INCLUDE" {
				included = append(included, c.names(p.spring[name]))
			} else if e := p.spring[name]; ok && key != "" && !known && (e.value != "" || !c.old) {
				c.lists[key] = c.names(e)
			}
		}
		clear(p.spring)
	}
	slices.Reverse(included)
	c.activate(slices.Concat(included...))
}

func (c *chooser) activate(names []string) {
	for _, name := range names {
		if c.places[name] == 0 {
			c.places[name] = len(c.places) + 1
			c.activate(c.lists[".GROUP"+relaxed(name)])
			c.follow(c.named[name])
		}
	}
}

func (c *chooser) names(list entry) (names []string) {
	if c.err != nil {
		return nil
	}
	value, err := c.placeholders.expand(list.value)
	names = strings.Fields(strings.ReplaceAll(value, ",", " "))
	if c.total += len(names); err != nil {
		c.err = list.at(fmt.Errorf("%s %w", list.name, err))
	} else if c.total > maxProfiles {
		c.err = list.at(fmt.Errorf("spring.profiles has more than %d names", maxProfiles))
	}
	return names
}

// rank returns the documents that are on. Since Boot 2.4 they keep the file's order.
// Before, they came after the plain ones, in the order of the last profile that each names.
// Those with only an expression came in reverse, before these, or last if none was plain.
func (c *chooser) rank(parts []part, plain []document) []document {
	parts = slices.DeleteFunc(parts, func(p part) bool { return p.condition.value != "" && !c.holds(p.condition) })
	var inOrder []document
	byPlace := make([][]document, len(c.places)+1)
	for _, p := range parts {
		place := 0
		for name := range strings.SplitSeq(p.condition.value, ",") {
			place = max(place, c.places[strings.TrimSpace(name)])
		}
		if inOrder = append(inOrder, p.document); p.condition.value != "" {
			byPlace[place] = append(byPlace[place], p.document)
		}
	}
	if !c.old {
		return inOrder
	}
	if slices.Reverse(byPlace[0]); plain == nil {
		return append(slices.Concat(byPlace[1:]...), byPlace[0]...)
	}
	return append(plain, slices.Concat(byPlace...)...)
}

// holds judges an expression such as "prod & !eu". Go's build constraints have
// the same grammar, but for the spelling of operators and names.
func (c *chooser) holds(e entry) bool {
	if len(e.value) <= maxValueLength {
		truths := profileName.ReplaceAllStringFunc(e.value, func(name string) string { return fmt.Sprint(c.places[name] > 0) })
		if expression, err := constraint.Parse("//go:build " + operators.Replace(truths)); err == nil {
			return expression.Eval(func(tag string) bool { return tag == "true" })
		}
	}
	c.err = cmp.Or(c.err, e.at(fmt.Errorf("%s must be profiles' names, joined by ! & | and ( ), with no placeholder, got %.40q", e.name, e.value)))
	return false
}
