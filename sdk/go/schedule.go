package postern

import (
	"context"
	"fmt"
	"time"

	"postern.dev/sdk/internal/authoring"
	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
)

// Schedule says when a callback runs. Give Every or Cron.
type Schedule struct {
	// Name is what its progress is kept under, so that it survives a restart.
	Name string
	// Every is an interval of whole seconds.
	Every time.Duration
	// Cron is five fields, in UTC.
	Cron string
	// StartTime is the earliest that a run is due. It must be the same in every replica.
	StartTime time.Time
	// Completions stops it after this many runs. Zero means never.
	Completions uint64
}

// Run is one run of a schedule.
type Run struct {
	// Due is when it was due.
	Due time.Time
	// Number counts the schedule's runs, from 1.
	Number uint64
}

// Schedule runs a callback by the clock, on one replica. A run that fails is not repeated.
func (c *Capability) Schedule(schedule Schedule, callback func(context.Context, Run) error) *Capability {
	c.spec.Schedules = append(c.spec.Schedules, &authoring.Schedule{
		Name: schedule.Name, Every: schedule.Every, Cron: schedule.Cron, StartTime: schedule.StartTime, Completions: schedule.Completions,
		Run: func(ctx context.Context, request *pb.RunRequest) (engine.None, error) {
			due, err := time.Parse(time.RFC3339, request.Due)
			if err != nil {
				return engine.None{}, fmt.Errorf("the time of the run is unreadable: %w", err)
			}
			return engine.None{}, callback(ctx, Run{Due: due, Number: request.Number})
		},
	})
	return c
}
