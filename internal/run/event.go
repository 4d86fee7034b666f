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

// Fact is what an event says. The types in decoders are all that there are.
type Fact interface {
	Kind() EventKind
}

var decoders = map[EventKind]func([]byte) (Fact, error){
	Began{}.Kind():      decode[Began],
	Admitted{}.Kind():   decode[Admitted],
	Scanned{}.Kind():    decode[Scanned],
	Reported{}.Kind():   decode[Reported],
	Applied{}.Kind():    decode[Applied],
	Confined{}.Kind():   decode[Confined],
	SetUp{}.Kind():      decode[SetUp],
	Prepared{}.Kind():   decode[Prepared],
	RoundBegan{}.Kind(): decode[RoundBegan],
	Told{}.Kind():       decode[Told],
	Faulted{}.Kind():    decode[Faulted],
	Replied{}.Kind():    decode[Replied],
	Stepped{}.Kind():    decode[Stepped],
	Planned{}.Kind():    decode[Planned],
	Opened{}.Kind():     decode[Opened],
	Closed{}.Kind():     decode[Closed],
	Drafted{}.Kind():    decode[Drafted],
	Worked{}.Kind():     decode[Worked],
	Inspected{}.Kind():  decode[Inspected],
	Verified{}.Kind():   decode[Verified],
	Judged{}.Kind():     decode[Judged],
	Concluded{}.Kind():  decode[Concluded],
	Delivered{}.Kind():  decode[Delivered],
	Intervened{}.Kind(): decode[Intervened],
	Resumed{}.Kind():    decode[Resumed],
	Rewound{}.Kind():    decode[Rewound],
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
