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
	StageApply   Stage = "apply"
	StageWork    Stage = "work"
	StageInspect Stage = "inspect"
	StageVerify  Stage = "verify"
	StageProve   Stage = "prove"
	StageJudge   Stage = "judge"
	StageRepair  Stage = "repair"
	StageDeliver Stage = "deliver"
)

// Key is the position of an event within its run.
type Key struct {
	Task  string `json:"task,omitempty"`
	Round int    `json:"round,omitempty"`
	// Step is numbered through the whole task, not within the round.
	Step int `json:"step,omitempty"`
	// Iteration numbers a task's passes of work and verification. In the events of a model call, it numbers the tries
	// of that call instead. Its JSON name has nothing to do with [Key.Attempt].
	Iteration int `json:"attempt,omitempty"`
}

// Event is one entry in a run's append-only log.
type Event struct {
	Seq int64     `json:"seq"`
	At  time.Time `json:"at"`
	Key
	Kind EventKind `json:"kind"`
	Data EventData `json:"data"`
}

// UnmarshalJSON reads an event as the API prints it.
func (e *Event) UnmarshalJSON(data []byte) error {
	type fields Event // This type has no UnmarshalJSON method, which avoids infinite recursion.
	var event struct {
		fields
		Data json.RawMessage `json:"data"`
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return err
	}
	*e = Event(event.fields)
	var err error
	e.Data, err = DecodeEventData(e.Kind, event.Data)
	return err
}

// EventKind is the stored name of a type of event data.
type EventKind string

// EventData is the content of an event. Every implementation must be listed in decoders.
type EventData interface {
	Kind() EventKind
}

var decoders = map[EventKind]func([]byte) (EventData, error){
	StageStarted{}.Kind():  decode[StageStarted],
	Admitted{}.Kind():      decode[Admitted],
	Scanned{}.Kind():       decode[Scanned],
	Reported{}.Kind():      decode[Reported],
	Applied{}.Kind():       decode[Applied],
	SandboxChosen{}.Kind(): decode[SandboxChosen],
	SetupStarted{}.Kind():  decode[SetupStarted],
	Prepared{}.Kind():      decode[Prepared],
	RoundStarted{}.Kind():  decode[RoundStarted],
	PromptAdded{}.Kind():   decode[PromptAdded],
	CallFailed{}.Kind():    decode[CallFailed],
	Replied{}.Kind():       decode[Replied],
	StepFinished{}.Kind():  decode[StepFinished],
	Planned{}.Kind():       decode[Planned],
	TaskOpened{}.Kind():    decode[TaskOpened],
	TaskClosed{}.Kind():    decode[TaskClosed],
	Rebased{}.Kind():       decode[Rebased],
	AttemptOpened{}.Kind(): decode[AttemptOpened],
	AttemptClosed{}.Kind(): decode[AttemptClosed],
	AttemptKept{}.Kind():   decode[AttemptKept],
	Stacked{}.Kind():       decode[Stacked],
	SpecDrafted{}.Kind():   decode[SpecDrafted],
	WorkFinished{}.Kind():  decode[WorkFinished],
	Inspected{}.Kind():     decode[Inspected],
	Verified{}.Kind():      decode[Verified],
	Proved{}.Kind():        decode[Proved],
	Judged{}.Kind():        decode[Judged],
	EndDecided{}.Kind():    decode[EndDecided],
	Committed{}.Kind():     decode[Committed],
	Delivered{}.Kind():     decode[Delivered],
	Intervened{}.Kind():    decode[Intervened],
	Enqueued{}.Kind():      decode[Enqueued],
	Resumed{}.Kind():       decode[Resumed],
	Rewound{}.Kind():       decode[Rewound],
	Noted{}.Kind():         decode[Noted],
	ChildEnded{}.Kind():    decode[ChildEnded],
	TaskScored{}.Kind():    decode[TaskScored],
	Ended{}.Kind():         decode[Ended],
}

func decode[T EventData](data []byte) (EventData, error) {
	var decoded T
	err := json.Unmarshal(data, &decoded)
	return decoded, err
}

// DecodeEventData decodes the stored data of an event.
func DecodeEventData(kind EventKind, data []byte) (EventData, error) {
	decoder, ok := decoders[kind]
	if !ok {
		return nil, fmt.Errorf("unknown kind of event %q", kind)
	}
	return decoder(data)
}
