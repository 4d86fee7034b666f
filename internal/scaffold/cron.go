package scaffold

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"pawl/internal/config"
)

// cronStep is the shortest interval between scheduled jobs that CI systems allow.
const cronStep = 5 * time.Minute

// loopSchedules returns the schedules of the loops that load.
func loopSchedules(root string) []config.Schedule {
	var schedules []config.Schedule
	for loop, err := range config.LoadLoops(root) {
		if err == nil {
			schedules = append(schedules, loop.Schedule)
		}
	}
	return schedules
}

// cronLines returns cron lines, in UTC, that cover every slot in the year after now.
// Each slot is rounded up to [cronStep]. At least one line is daily, because GitHub deletes a cache, and so the ledger,
// that has not been used for seven days.
func cronLines(schedules []config.Schedule, now time.Time) []string {
	// Both maps are indexed by the minute of the hour.
	hours := map[int]map[int]bool{}
	weekdays := map[int]map[int]bool{}
	end := now.AddDate(1, 0, 0)
	for _, s := range schedules {
		for at := s.Next(now); !at.IsZero() && at.Before(end); at = s.Next(at) {
			at = at.UTC().Add(cronStep - time.Nanosecond).Truncate(cronStep)
			minute := at.Minute()
			if hours[minute] == nil {
				hours[minute] = map[int]bool{}
				weekdays[minute] = map[int]bool{}
			}
			hours[minute][at.Hour()] = true
			weekdays[minute][int(at.Weekday())] = true
		}
	}
	if len(hours) == 0 {
		return []string{"0 0 * * *"}
	}
	minutes := slices.Sorted(maps.Keys(hours))
	if !slices.ContainsFunc(minutes, func(minute int) bool { return len(weekdays[minute]) == 7 }) {
		for weekday := range 7 {
			weekdays[minutes[0]][weekday] = true
		}
	}
	var lines []string
	for _, minute := range minutes {
		line := fmt.Sprintf("%d %s * * %s", minute, cronField(hours[minute], 24), cronField(weekdays[minute], 7))
		lines = append(lines, line)
	}
	return lines
}

// cronField formats a set of values for a field that has the given number of possible values.
func cronField(set map[int]bool, possible int) string {
	if len(set) == possible {
		return "*"
	}
	var values []string
	for _, value := range slices.Sorted(maps.Keys(set)) {
		values = append(values, strconv.Itoa(value))
	}
	return strings.Join(values, ",")
}
