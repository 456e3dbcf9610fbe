package record

// Gap is a part of the observation that did not happen. Reports show gaps, so
// that what did not run is never taken to have passed.
type Gap struct {
	// Family lacks evidence as a result.
	Family Family `json:"family"`
	// Failed is set when the step was tried and went wrong, and unset when it
	// was left out on purpose.
	Failed bool   `json:"failed,omitempty"`
	Reason string `json:"reason"`
}

// Family is a family of rules whose evidence an observer gathers.
type Family string

// The families that a [Gap] can name.
const (
	FamilyDesc     Family = "desc"
	FamilySecret   Family = "secret"
	FamilyResult   Family = "result"
	FamilyProtocol Family = "protocol"
	FamilySurface  Family = "surface"
	FamilyBehavior Family = "behavior"
	FamilyNetwork  Family = "network"
)
