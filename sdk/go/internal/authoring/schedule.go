package authoring

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
)

func (c *compiler) schedule(capability string, declared *Schedule) *pb.Schedule {
	id := capability + "/" + declared.Name
	c.place = fmt.Sprintf("schedule %q", id)
	c.checkSubdomainName(declared.Name)
	if c.Schedules[id] != nil {
		c.fault(duplicate)
	}
	c.Schedules[id] = &engine.Callback[*pb.RunRequest, engine.None]{Capability: capability, Code: declared.Run}
	described := &pb.Schedule{Name: declared.Name, Completions: declared.Completions}
	if !declared.StartTime.IsZero() {
		described.StartTime = declared.StartTime.UTC().Format(time.RFC3339Nano)
	}
	switch {
	case (declared.Cron == "") == (declared.Every == 0):
		c.fault("it needs either Every or Cron")
	case declared.Cron != "" && !isCron(declared.Cron):
		c.fault(`%q is not five cron fields, such as "0 3 * * *"`, declared.Cron)
	case declared.Cron != "":
		described.Timing = &pb.Schedule_Cron{Cron: declared.Cron}
	case declared.Every < 0 || declared.Every%time.Second != 0:
		c.fault("its interval is %v; use whole seconds, from 1", declared.Every)
	default:
		described.Timing = &pb.Schedule_EverySeconds{EverySeconds: uint64(declared.Every / time.Second)}
	}
	return described
}

var (
	cronNicknames = []string{"@YEARLY", "@ANNUALLY", "@MONTHLY", "@WEEKLY", "@DAILY", "@HOURLY"}
	cronTerm      = regexp.MustCompile(`^(?:[*?]|(\d+|[A-Z]{3}|L)(?:-(\d+|[A-Z]{3}))?)?(?:/0*[1-9]\d*)?(?:#[1-5]|#?L|W)?$`)
	cronFields    = []struct {
		least, most int
		words       string
	}{{0, 59, ""}, {0, 23, ""}, {1, 31, "L"}, {1, 12, "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"}, {0, 7, "SUN MON TUE WED THU FRI SAT"}}
)

// isCron catches slips at the start. The watcher has the last word: Go's cron libraries refuse forms
// that it takes, such as L and 7 for Sunday.
func isCron(text string) bool {
	fields := strings.Fields(strings.ToUpper(text))
	if len(fields) != len(cronFields) {
		return len(fields) == 1 && slices.Contains(cronNicknames, fields[0])
	}
	for i, field := range cronFields {
		isBad := func(value string) bool {
			if number, err := strconv.Atoi(value); err == nil {
				return number < field.least || number > field.most
			}
			return value != "" && !slices.Contains(strings.Fields(field.words), value)
		}
		for term := range strings.SplitSeq(strings.TrimPrefix(fields[i], "+"), ",") {
			if parts := cronTerm.FindStringSubmatch(term); term == "" || parts == nil || slices.ContainsFunc(parts[1:], isBad) {
				return false
			}
		}
	}
	return true
}
