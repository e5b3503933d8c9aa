package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis/fleet"
)

func (in *invocation) set(ctx context.Context, arguments []string) error {
	return in.apply(ctx, fleet.Edit{Property: arguments[0], Value: arguments[1], For: in.lifetime, Replaces: in.replace})
}

func (in *invocation) unset(ctx context.Context, arguments []string) error {
	return in.apply(ctx, fleet.Edit{Property: arguments[0], Unset: true, Replaces: in.replace})
}

func (in *invocation) apply(ctx context.Context, edit fleet.Edit) error {
	changes, err := in.service.Apply(ctx, in.author, edit)
	if conflict, ok := errors.AsType[*fleet.ConflictError](err); ok {
		if conflict.Current.ID == "" || conflict.Current.Unset {
			return fmt.Errorf("%w; nothing was changed", err)
		}
		return fmt.Errorf("%w; to replace that, add -replace %s", err, conflict.Current.ID)
	}
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintln(in.out, plain(edit.Property+": "+describe(changes[0]))); err != nil {
		return err
	}
	// A misspelt service or key would otherwise take the change without a word.
	switch instances, err := in.service.Instances(ctx); {
	case err != nil:
	case len(instances) == 0:
		slog.WarnContext(ctx, "the change is stored, but no instance of this service is listed", "service", in.serviceName)
	case !edit.Unset && !slices.ContainsFunc(instances, func(i fleet.Instance) bool { return mayApply(edit.Property, &i.Snapshot) }):
		slog.WarnContext(ctx, "the change is stored, but no instance has its key: check the spelling", "property", edit.Property)
	}
	return nil
}

// mayApply is false for a property of a command or pool that the snapshot doesn't have.
func mayApply(property string, s *metrics.Snapshot) bool {
	has := func(rest, key string) bool { return strings.HasPrefix(rest, key+".") }
	if rest, ok := strings.CutPrefix(property, "hystrix.command."); ok && !has(rest, "default") {
		return slices.ContainsFunc(s.Commands, func(c metrics.Command) bool {
			return has(rest, c.Name) || has(rest, c.KeyOf) || has(rest, c.InstanceOf)
		})
	}
	if rest, ok := strings.CutPrefix(property, "hystrix.threadpool."); ok && !has(rest, "default") {
		return slices.ContainsFunc(s.Pools, func(p metrics.Pool) bool { return has(rest, p.Name) })
	}
	return true
}
