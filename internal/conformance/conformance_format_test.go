package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A scenario is one recording of Java Hystrix. testdata/README.md explains the format.
type scenario struct {
	Name       string
	Properties map[string]string
	Collapsers map[string]scenarioCollapser
	Steps      []scenarioStep
	Expect     scenarioResult
}

type scenarioCollapser struct {
	Scope, Key         string
	Run, Fallback      scenarioScript
	OmitArgs, FailArgs []string
	ShardRun           map[string]scenarioScript
}

type scenarioStep struct {
	Op, ID, Key, Group, Pool, Kind, Via, Arg, Call, Name string

	CacheKey, Value     *string
	Run, Fallback       scenarioScript
	Repeat              *int
	Ms                  int
	Await, NoSubscriber bool
}

// A scenarioScript is nil if it is absent, which is not the same as empty.
type scenarioScript []struct {
	Emit         *string
	Sleep, Block int
	Fail         string
}

type scenarioResult struct {
	Calls   map[string][]scenarioOutcome
	Checks  map[string]scenarioOutcome
	Batches []scenarioBatch
}

// A scenarioOutcome is what a call, a subscriber, a check or a peek recorded. Each
// has only some of the fields.
type scenarioOutcome struct {
	Count                  int
	Values, Events         []string
	End, Error, Fallback   string
	Ran, FallbackRan, Open *bool
	Runs                   *int
}

type scenarioBatch struct {
	Collapser    string
	Args, Events []string
}

func readScenarios(t *testing.T, file string) []scenario {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	var scenarios []scenario
	require.NoError(t, json.Unmarshal(text, &scenarios), file)
	return scenarios
}

// lines gives each call and check, and the batches, as one line of text.
func (r scenarioResult) lines() map[string]string {
	lines := map[string]string{}
	for id, outcomes := range r.Calls {
		var parts []string
		for i := 0; i < len(outcomes); {
			text, count := outcomes[i].String(), 0
			for ; i < len(outcomes) && outcomes[i].String() == text; i++ {
				count += outcomes[i].Count
			}
			if count != 1 {
				text = fmt.Sprintf("%d x %s", count, text)
			}
			parts = append(parts, text)
		}
		lines[id] = strings.Join(parts, "; ")
	}
	for id, check := range r.Checks {
		lines["check "+id] = check.String()
	}
	if len(r.Batches) > 0 {
		lines["all batches"] = fmt.Sprint(r.Batches)
	}
	return lines
}

func (b scenarioBatch) String() string {
	return fmt.Sprintf("%s(%s) %v", b.Collapser, strings.Join(b.Args, ","), b.Events)
}

// String has every field that is present, except the count.
func (o scenarioOutcome) String() string {
	var parts []string
	add := func(present bool, text string) {
		if present {
			parts = append(parts, text)
		}
	}
	add(o.Values != nil, fmt.Sprintf("%q", o.Values))
	add(o.End != "", o.End)
	add(o.Error != "", o.Error)
	add(o.Fallback != "", "fallback "+o.Fallback)
	add(o.Events != nil, fmt.Sprint(o.Events))
	add(o.Ran != nil && *o.Ran, "ran")
	add(o.FallbackRan != nil && *o.FallbackRan, "fallbackRan")
	if o.Open != nil {
		parts = append(parts, fmt.Sprintf("open=%v runs=%d", *o.Open, *o.Runs))
	}
	return strings.Join(parts, " ")
}
