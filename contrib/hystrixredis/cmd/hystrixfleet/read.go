package main

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis/fleet"
)

func (in *invocation) instances(ctx context.Context, _ []string) error {
	instances, err := in.service.Instances(ctx)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, instance := range instances {
		state := "live"
		if instance.Silent {
			state = "silent for " + instance.Age.Round(time.Second).String()
		}
		var open []string
		for i := range instance.Snapshot.Commands {
			if c := &instance.Snapshot.Commands[i]; c.State != breaker.Closed {
				open = append(open, c.Name)
			}
		}
		rows = append(rows, []string{
			instance.Name, state, timeText(instance.Started), strconv.Itoa(len(instance.Snapshot.Commands)),
			few(open), few(slices.Sorted(maps.Keys(instance.Skipped))),
		})
	}
	return printTable(in.out, []string{"INSTANCE", "STATE", "STARTED", "COMMANDS", "OPEN", "SKIPPED"}, rows)
}

func few(names []string) string {
	const most = 5
	switch {
	case len(names) == 0:
		return "-"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func (in *invocation) get(ctx context.Context, arguments []string) error {
	properties, err := in.service.Properties(ctx)
	if err != nil {
		return err
	}
	if len(arguments) == 1 {
		return in.printValue(properties, arguments[0])
	}
	instances, err := in.service.Instances(ctx)
	if err != nil {
		slog.WarnContext(ctx, "what the instances have skipped is not known", "error", err)
	}
	notes := fleet.Notes(instances)
	var rows [][]string
	for _, c := range properties {
		rows = append(rows, []string{c.Property, c.Value + lifetime(c), c.Author, timeText(c.Time), c.ID, notes[c.Property]})
	}
	return printTable(in.out, []string{"PROPERTY", "VALUE", "AUTHOR", "TIME", "ID", "NOTE"}, rows)
}

func (in *invocation) printValue(properties []fleet.Change, property string) error {
	i := slices.IndexFunc(properties, func(c fleet.Change) bool { return c.Property == property })
	if i < 0 {
		return fmt.Errorf("%q is not set", property)
	}
	_, err := fmt.Fprintln(in.out, plain(properties[i].Value))
	return err
}

func (in *invocation) history(ctx context.Context, arguments []string) error {
	changes, err := in.service.History(ctx)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, c := range changes {
		if len(arguments) == 0 || c.Property == arguments[0] {
			rows = append(rows, []string{timeText(c.Time), c.ID, c.Author, c.Property, describe(c)})
		}
	}
	return printTable(in.out, []string{"TIME", "ID", "AUTHOR", "PROPERTY", "CHANGE"}, rows)
}

// describe says what a change did, as in "set to 250 until 2026-01-02T15:04:05Z, then 500 (was 500, by ann)".
func describe(c fleet.Change) string {
	text := "set to " + c.Value + lifetime(c)
	if c.Unset {
		text = "unset"
	}
	if c.Expired {
		text = "expired, and so " + text
	}
	if c.Was == nil {
		return text + " (was not set)"
	}
	return fmt.Sprintf("%s (was %s, by %s)", text, c.Was.Value, c.Was.Author)
}

func lifetime(c fleet.Change) string {
	switch {
	case c.Expires.IsZero():
		return ""
	case c.Then == nil:
		return " until " + timeText(c.Expires)
	}
	return " until " + timeText(c.Expires) + ", then " + c.Then.Value
}
