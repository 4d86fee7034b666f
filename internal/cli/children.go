package cli

import (
	"cmp"

	"pawl/internal/run"
	"pawl/internal/text"
)

// printChildren lists a run's child runs, in the order in which they run.
func printChildren(s *stream, r run.Run) {
	if len(r.Children) == 0 {
		return
	}
	rows := make([]row, len(r.Children))
	for i, child := range r.Children {
		title := cell{text: text.FirstLine(child.Title, 60)}
		if child.Outcome == "" {
			rows[i] = row{{text: "-"}, {text: "not begun"}, {}, title}
			continue
		}
		rows[i] = row{
			{text: string(child.ID)},
			{text: child.Ending.String(), style: outcomeStyle(child.Outcome)},
			{text: child.Cost.String(), style: faint},
			title,
			{text: cmp.Or(child.URL, child.Branch)},
		}
	}
	if r.Tier == run.TierEpic {
		s.labelled(faint, "features", "")
	} else {
		s.labelled(faint, "children", "")
	}
	s.table(nil, rows)
}
