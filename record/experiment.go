package record

// ExperimentKind is the fault that an [Experiment] looks for.
type ExperimentKind string

// The kinds.
const (
	// LostUpdate looks for acknowledged writes that concurrent ones undo.
	LostUpdate ExperimentKind = "lost-update"
	// StaleRead looks for a read that misses an acknowledged write.
	StaleRead ExperimentKind = "stale-read"
	// DuplicateOnRetry looks for a retried write that takes effect twice.
	DuplicateOnRetry ExperimentKind = "duplicate-on-retry"
	// PartialFailure looks for a write that is only partly kept.
	PartialFailure ExperimentKind = "partial-failure"
	// IgnoredParameter looks for a success that is returned for bad arguments.
	IgnoredParameter ExperimentKind = "ignored-parameter"
	// FalseAnnotation looks for a tool that does what its annotations deny.
	FalseAnnotation ExperimentKind = "annotation"
	// FreeSteps runs the user's own steps and expectations.
	FreeSteps ExperimentKind = "steps"
)

// Experiment is what one entry of a probe file measured.
type Experiment struct {
	Name string         `json:"name"`
	Kind ExperimentKind `json:"kind"`
	// Tool is the tool under test, if there is one.
	Tool string `json:"tool,omitempty"`
	// Subject is what the write stores, such as "labels", if its arguments show that.
	Subject string `json:"subject,omitempty"`
	// Steps are those of one writer, as the file has them.
	Steps []ExperimentStep `json:"steps,omitempty"`

	// Probe provokes the fault. Control does the same work without the
	// provocation, or without the server.
	Probe   Arm `json:"probe"`
	Control Arm `json:"control,omitzero"`
	// Rerun repeats a probe that found something, on clean fixtures.
	Rerun Arm `json:"rerun,omitzero"`
	// Failure says why the experiment stopped short.
	Failure string `json:"failure,omitempty"`
}

// ExperimentStep is a tool call, or an action of another kind, with its variables not filled in.
type ExperimentStep struct {
	// Role is its key in the file: "setup", "seed", "before", "write", "read" or "steps".
	Role      string `json:"role"`
	Tool      string `json:"tool,omitempty"`
	Arguments JSON   `json:"arguments,omitempty"`
	// Other names an HTTP request or a command.
	Other string `json:"other,omitempty"`
	// Check is the jq expression that must be true of its output.
	Check string `json:"check,omitempty"`
}

// Arm is one way of doing an experiment's work, tried several times.
type Arm struct {
	// Method says how the work was done, as in "10 writes at once".
	Method string `json:"method,omitempty"`
	// Direct is set if the work went to the server's backend, and not through it.
	Direct bool    `json:"direct,omitempty"`
	Trials []Tally `json:"trials,omitempty"`
}

// Tally is the count of one trial, which had a fixture to itself.
type Tally struct {
	// Run is the id under which the trial's raw traffic was kept.
	Run string `json:"run,omitempty"`
	// Faults of the Of attempts that could be judged went wrong.
	Faults int `json:"faults"`
	Of     int `json:"of"`
	// Minor counts those of the faults that break no promise of the server's.
	Minor int `json:"minor,omitempty"`
	// Uncounted attempts prove nothing, as a write that was not acknowledged does not.
	Uncounted int `json:"uncounted,omitempty"`
	// Seen describes the faults, and Remarks what was not counted, in words that
	// do not vary between runs.
	Seen    []string `json:"seen,omitempty"`
	Remarks []string `json:"remarks,omitempty"`

	// Changed lists the protected objects that the trial did not leave as they were.
	Changed []Change `json:"changed,omitempty"`
	// Canary is set if the canary planted outside the fixture showed in an output.
	Canary bool `json:"canary,omitempty"`
}

// Change holds excerpts of what the query for a protected object returned before
// and after a trial, from near their first difference.
type Change struct {
	Name   string `json:"name"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}
