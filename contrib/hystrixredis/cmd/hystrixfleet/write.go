package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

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
	// A misspelt service would otherwise take the change without a word.
	if instances, err := in.service.Instances(ctx); err == nil && len(instances) == 0 {
		slog.WarnContext(ctx, "the change is stored, but no instance of this service is listed", "service", in.serviceName)
	}
	return nil
}
