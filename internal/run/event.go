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
	StageJudge   Stage = "judge"
	StageRepair  Stage = "repair"
	StageDeliver Stage = "deliver"
)

// Key places an event in its run. Steps are numbered through the whole task.
// Attempt counts the tries of a model call, or of a stage.
type Key struct {
	Task      string `json:"task,omitempty"`
	Round     int    `json:"round,omitempty"`
	Step      int    `json:"step,omitempty"`
	Iteration int    `json:"attempt,omitempty"`
}

// Event is one entry of a run's append-only record.
type Event struct {
	Seq int64     `json:"seq"`
	At  time.Time `json:"at"`
	Key
	Kind EventKind `json:"kind"`
	Data EventData `json:"data"`
}

// EventKind names the type of an event's fact.
type EventKind string

// EventData is what an event says. The types in decoders are all that there are.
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
	SpecDrafted{}.Kind():   decode[SpecDrafted],
	WorkFinished{}.Kind():  decode[WorkFinished],
	Inspected{}.Kind():     decode[Inspected],
	Verified{}.Kind():      decode[Verified],
	Judged{}.Kind():        decode[Judged],
	Concluded{}.Kind():     decode[Concluded],
	Delivered{}.Kind():     decode[Delivered],
	Intervened{}.Kind():    decode[Intervened],
	Resumed{}.Kind():       decode[Resumed],
	Rewound{}.Kind():       decode[Rewound],
	Noted{}.Kind():         decode[Noted],
	Ended{}.Kind():         decode[Ended],
}

func decode[F EventData](data []byte) (EventData, error) {
	var fact F
	err := json.Unmarshal(data, &fact)
	return fact, err
}

// DecodeEventData reads a stored fact back.
func DecodeEventData(kind EventKind, data []byte) (EventData, error) {
	decoder, ok := decoders[kind]
	if !ok {
		return nil, fmt.Errorf("unknown kind of event %q", kind)
	}
	return decoder(data)
}
