package config

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/robfig/cron/v3"
)

// starBit is the bit that the cron library sets in a field that is written as "*". If neither the day of the month nor
// the day of the week has it, a day is due when either field matches.
const starBit = 1 << 63

var (
	// longName matches the full name of a month or a weekday. Crontab reads only the first three letters.
	longName = regexp.MustCompile(`\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)[a-z]+`)
	// toSunday matches a range of weekdays that ends on the Sunday after Saturday, and captures its start and its step.
	toSunday = regexp.MustCompile(`^(?:0?([0-7])-0?7|([1-6])-0|0?(7))(?:/([1-9]))?$`)

	weekdayNumbers = strings.NewReplacer(
		"sun", "0", "mon", "1", "tue", "2", "wed", "3", "thu", "4", "fri", "5", "sat", "6")
)

// parseCron parses five fields, or a name such as @daily, with the meaning that they have in a crontab.
// It returns nil for anything else.
func parseCron(expression string) *cron.SpecSchedule {
	const dayOfMonth, dayOfWeek, fieldCount = 2, 4, 5
	if strings.Contains(expression, "=") {
		return nil // The library accepts a "TZ=" prefix, and panics if no schedule follows that prefix.
	}
	fields := strings.Fields(strings.ToLower(expression))
	if len(fields) == fieldCount {
		fields = strings.Fields(longName.ReplaceAllString(strings.Join(fields, " "), "$1"))
		fields[dayOfWeek] = weekdaysFromZero(fields[dayOfWeek])
	}
	parsed, _ := cron.ParseStandard(strings.Join(fields, " ")) // The caller has a more helpful error.
	times, _ := parsed.(*cron.SpecSchedule)
	if times != nil && len(fields) == fieldCount {
		times.Dom = markStar(times.Dom, fields[dayOfMonth])
		times.Dow = markStar(times.Dow, fields[dayOfWeek])
	}
	return times
}

// weekdaysFromZero rewrites a field of weekdays for the library, which knows Sunday only as 0 and not as 7.
func weekdaysFromZero(field string) string {
	var parts []string
	for part := range strings.SplitSeq(weekdayNumbers.Replace(field), ",") {
		match := toSunday.FindStringSubmatch(part)
		if match == nil {
			parts = append(parts, part)
			continue
		}
		first, _ := strconv.Atoi(match[1] + match[2] + match[3]) // The pattern admits exactly one digit.
		step, _ := strconv.Atoi(match[4])                        // A missing step is zero.
		for weekday := first; weekday <= 7; weekday += max(1, step) {
			parts = append(parts, strconv.Itoa(weekday%7))
		}
	}
	return strings.Join(parts, ",")
}

// markStar sets [starBit] as crontab does, which looks only at a field's first character. The library differs for
// fields such as "*/2".
func markStar(bits uint64, field string) uint64 {
	if field[0] == '*' || field[0] == '?' {
		return bits | starBit
	}
	return bits &^ starBit
}
