package web

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"pawl/internal/run"
	"pawl/internal/served"
	"pawl/internal/text"
)

// This file has the plain text of what a run's page formats or cuts.

func (read reader) writeReport(r *http.Request, w io.Writer) error {
	record, err := read.record(r)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, text.StripControl(record.Report))
	return err
}

func (read reader) writeEvent(r *http.Request, w io.Writer) error {
	record, err := read.record(r)
	if err != nil {
		return err
	}
	seq, err := strconv.Atoi(r.PathValue("seq"))
	if err != nil || seq < 1 || seq > len(record.Events) {
		return served.NotFoundError{Err: fmt.Errorf("run %s has no such event", record.ID)}
	}
	parts, err := textsOf(record.Events[seq-1].Data)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, text.StripControl(strings.TrimSpace(strings.Join(parts, "\n\n"))))
	return err
}

// textsOf returns the long texts of an event, or else its JSON.
func textsOf(data run.EventData) (parts []string, err error) {
	switch data := data.(type) {
	case run.Replied:
		parts = []string{data.Text}
		for _, call := range data.Calls {
			parts = append(parts, call.Name+"\n"+formatInput(call.Input))
		}
	case run.StepFinished:
		for _, result := range data.Results {
			parts = append(parts, result.Output)
		}
	case run.Scanned:
		parts = []string{data.Findings}
	case run.RoundStarted:
		parts = []string{data.Prompt}
	case run.PromptAdded:
		parts = []string{data.Text}
	default:
		encoded, err := json.MarshalIndent(data, "", "  ")
		return []string{string(encoded)}, err
	}
	return parts, nil
}
