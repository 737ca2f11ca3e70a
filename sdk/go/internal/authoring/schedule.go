package authoring

import (
	"fmt"
	"time"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
)

func (c *compiler) schedule(capability string, declared *Schedule) *pb.Schedule {
	id := capability + "/" + declared.Name
	c.place = fmt.Sprintf("schedule %q", id)
	c.Schedules[id] = &engine.Callback[*pb.RunRequest, engine.None]{Capability: capability, Code: declared.Run}
	described := &pb.Schedule{Name: declared.Name, Completions: declared.Completions}
	if !declared.StartTime.IsZero() {
		described.StartTime = declared.StartTime.UTC().Format(time.RFC3339Nano)
	}
	switch {
	case (declared.Cron == "") == (declared.Every == 0):
		c.fault("it needs either Every or Cron")
	case declared.Cron != "":
		described.Timing = &pb.Schedule_Cron{Cron: declared.Cron}
	case declared.Every < 0 || declared.Every%time.Second != 0:
		c.fault("its interval is %v; use whole seconds, from 1", declared.Every)
	default:
		described.Timing = &pb.Schedule_EverySeconds{EverySeconds: uint64(declared.Every / time.Second)}
	}
	return described
}
