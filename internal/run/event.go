package run

import (
	"encoding/json"
	"fmt"
	"time"
)

// Stage is one part of the pipeline.
type Stage string

// The stages, in order. A repair is followed by inspect and verify again.
const (
	StageAdmit   Stage = "admit"
	StageScan    Stage = "scan"
	StagePrepare Stage = "prepare"
	StageWork    Stage = "work"
	StageInspect Stage = "inspect"
	StageVerify  Stage = "verify"
	StageRepair  Stage = "repair"
	StageDeliver Stage = "deliver"
)

// Key places an event in its run. Steps are numbered through the whole task.
// Attempt counts the tries of a model call, or of a stage.
type Key struct {
	Task    string `json:"task,omitempty"`
	Round   int    `json:"round,omitempty"`
	Step    int    `json:"step,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
}

// Event is one entry of a run's append-only record.
type Event struct {
	Seq int64     `json:"seq"`
	At  time.Time `json:"at"`
	Key
	Kind EventKind `json:"kind"`
	Fact Fact      `json:"data"`
}

// EventKind names the type of an event's fact.
type EventKind string

// Fact is what an event says. The types in fact.go are all that there are.
type Fact interface {
	Kind() EventKind
}

var decoders = map[EventKind]func([]byte) (Fact, error){
	Began{}.Kind():      decode[Began],
	Admitted{}.Kind():   decode[Admitted],
	Scanned{}.Kind():    decode[Scanned],
	Confined{}.Kind():   decode[Confined],
	SetUp{}.Kind():      decode[SetUp],
	Prepared{}.Kind():   decode[Prepared],
	RoundBegan{}.Kind(): decode[RoundBegan],
	Told{}.Kind():       decode[Told],
	Faulted{}.Kind():    decode[Faulted],
	Replied{}.Kind():    decode[Replied],
	Stepped{}.Kind():    decode[Stepped],
	Worked{}.Kind():     decode[Worked],
	Inspected{}.Kind():  decode[Inspected],
	Verified{}.Kind():   decode[Verified],
	Delivered{}.Kind():  decode[Delivered],
	Noted{}.Kind():      decode[Noted],
	Ended{}.Kind():      decode[Ended],
}

func decode[F Fact](data []byte) (Fact, error) {
	var fact F
	err := json.Unmarshal(data, &fact)
	return fact, err
}

// DecodeFact reads a stored fact back.
func DecodeFact(kind EventKind, data []byte) (Fact, error) {
	decoder, ok := decoders[kind]
	if !ok {
		return nil, fmt.Errorf("unknown kind of event %q", kind)
	}
	return decoder(data)
}

// Apply brings the summary up to date with one more fact. A Run is its events
// applied in order, except that the ledger's charges have the last word on
// money: they also count a call that never came to be recorded.
func (r *Run) Apply(fact Fact) {
	switch f := fact.(type) {
	case Began:
		if f.Stage == StageRepair {
			r.Repairs++
		}
		if f.Stage == StageWork || f.Stage == StageRepair {
			r.Gates, r.ChangedTests = []GateResult{}, nil // What they showed says nothing of the code to come.
		}
	case Prepared:
		r.Gates = append([]GateResult{}, f.Gates...)
	case Faulted:
		r.Cost += f.Bill.Cost
	case Replied:
		r.Cost += f.Bill.Cost
		r.Steps++
	case Stepped:
		r.Checkpoint = f.Checkpoint
	case Worked:
		r.Report = f.Report
	case Verified:
		r.Gates, r.ChangedTests = f.Gates, f.ChangedTests
	case Delivered:
		r.Branch, r.Commit = f.Branch, f.Commit
	case Noted:
		r.Notes = append(r.Notes, f.Text)
	case Ended:
		r.Ending, r.Detail = f.Ending, f.Detail
	}
}
