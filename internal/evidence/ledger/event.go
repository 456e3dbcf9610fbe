package ledger

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Event is one entry of the log.
type Event struct {
	// Hash is the event's RFC 6962 leaf hash, in hex. It is stored beside the
	// event, not in it.
	Hash  string `json:"-"`
	Index int64  `json:"index"`
	// Previous is the hash of the event before, or zeros in the first.
	Previous string `json:"previous"`
	// Time is what the writer's clock said, and proves nothing.
	Time      time.Time      `json:"time"`
	Kind      Kind           `json:"kind"`
	Data      jsontext.Value `json:"data"`
	Artifacts []Artifact     `json:"artifacts,omitempty"`
}

// Kind says what an event records, and so what its data holds.
type Kind string

// The kinds. Package triage defines the data of the last three.
const (
	KindCreated   Kind = "ledger.created"
	KindFrozen    Kind = "harness.frozen"
	KindStarted   Kind = "run.started"
	KindCompleted Kind = "run.completed"
	KindAdded     Kind = "artifact.added"
	KindIssued    Kind = "report.issued"
	KindWitnessed Kind = "checkpoint.witnessed"
	KindMoved     Kind = "finding.moved"
	KindReworded  Kind = "finding.reworded"
	KindBudget    Kind = "budget.set"
)

// Data is what one kind of event says.
type Data interface {
	Kind() Kind
	// Summary is a line for a person. It may quote anyone, so it is made visible
	// before it is printed.
	Summary() string
}

// decode returns an event's data, whose kind the caller has checked.
func decode[T Data](event *Event) (T, error) {
	var data T
	if err := json.Unmarshal(event.Data, &data); err != nil {
		return data, &Fault{Event: &event.Index, Problem: fmt.Sprintf("its data is not that of a %s event: %v", event.Kind, err)}
	}
	return data, nil
}

// Artifact returns the event's first artifact of that name.
func (e *Event) Artifact(name string) (Artifact, bool) {
	for _, artifact := range e.Artifacts {
		if artifact.Name == name {
			return artifact, true
		}
	}
	return Artifact{}, false
}

// Fault is something wrong with a ledger's content, as opposed to a failure to
// read it.
type Fault struct {
	// Event is the index of the first event that cannot be relied on. It is nil
	// when the fault lies in no event.
	Event   *int64 `json:"event,omitempty"`
	Problem string `json:"problem"`
}

// Faultf returns the fault of one event.
func Faultf(index int64, format string, args ...any) *Fault {
	return &Fault{Event: &index, Problem: fmt.Sprintf(format, args...)}
}

func (f *Fault) Error() string {
	if f.Event == nil {
		return f.Problem
	}
	return fmt.Sprintf("event %d: %s", *f.Event, f.Problem)
}

// Created is the first event, and no other.
type Created struct {
	Format string `json:"format"`
	// ID is random, so that two ledgers never have the same first event.
	ID string `json:"id"`
	// PublicKey checks every checkpoint. It is a signed note's verifier key.
	PublicKey string `json:"publicKey"`
}

// Kind implements [Data].
func (Created) Kind() Kind { return KindCreated }

// Summary implements [Data].
func (c Created) Summary() string { return "signed by " + c.PublicKey }

// Added records a file that its owner put in the ledger.
type Added struct {
	Note string `json:"note,omitempty"`
}

// Kind implements [Data].
func (Added) Kind() Kind { return KindAdded }

// Summary implements [Data].
func (a Added) Summary() string { return a.Note }
