package config

import (
	"strings"
	"testing"
	"time"
)

func TestCronFieldsMeanWhatTheyDoInACrontab(t *testing.T) {
	start := time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC) // This is a Friday.
	for written, want := range map[string]string{
		"0 6 * 1 7":              "3 10",
		"0 6 * 1 5-7":            "1 2 3 8 9 10",
		"0 6 * 1 FRI-SUN":        "1 2 3 8 9 10",
		"0 6 * 1 1,7":            "3 4 10 11",
		"0 6 * 1 0-7":            "1 2 3 4 5 6 7 8 9 10 11",
		"0 6 * 1 3-7/2":          "1 3 6 8 10",
		"0 6 * 1 4-7/2":          "2 7 9",
		"0 6 * 1 sun-sun":        "3 10",
		"0\t6 * January Tuesday": "5",
		"0 6 2 1 7":              "2 3 10",
		"0 6 */2 1 7":            "3",
		"0 6 1-4 1 */2":          "2 3",
		"@WEEKLY":                "3 10",
		"0 6 * 1 8":              "",
		"0 6 * 1 5-8":            "",
		"0 6 * 1 5-7/0":          "",
		"0 6 * 1 ,":              "",
		"@reboot":                "",
	} {
		var s Schedule
		err := s.parse(written)
		var days []string
		for at := range s.Between(start, start.AddDate(0, 0, 11)) {
			days = append(days, at.Format("2"))
		}
		if got := strings.Join(days, " "); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v, want %q", written, got, err, want)
		}
	}
}
